// Streamlit sends this file again with every rerun, so all it does is fetch the real one.
export default async function (component) {
  const { show } = await import(`${location.origin}${component.data[0].web}/workbench.js`);
  return show(component);
}
