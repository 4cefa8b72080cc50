module.exports = class Shop {
  constructor({ config }) {
    this.mark = config.mark;
  }

  id() {
    return "shop";
  }

  async callApi(prompt) {
    return { output: prompt + this.mark };
  }
};
