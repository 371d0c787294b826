// Streamlit sends this file again with every rerun, so all it does is fetch the real one.
export default async function (component) {
  const [script, data] = component.data;
  const { show } = await import(`graphstep/${script}`);
  return show({ ...component, data });
}
