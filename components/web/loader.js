// Streamlit sends this file again with every rerun, so all it does is fetch the real one.
// The data comes in a list, because Streamlit imports pandas to look for tables in a dict.
export default async function (component) {
  const [data] = [component.data].flat();
  const { show } = await import(`${location.origin}${data.web}/${data.script ?? "workbench.js"}`);
  return show({ ...component, data });
}
