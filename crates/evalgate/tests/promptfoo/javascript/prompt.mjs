export default ({ vars }) => `Bring ${vars.count} of ${vars.bread}`;
