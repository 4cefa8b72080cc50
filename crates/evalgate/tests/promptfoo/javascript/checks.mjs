export const isFew = async (output, { vars, config }) => vars.count <= config.most;
