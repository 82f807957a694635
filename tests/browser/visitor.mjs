// A person at a browser, who finds things by their labels and roles, and the checks that every page must pass.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { delimiter, join } from "node:path";

const tools = createRequire(`${process.env.BROWSER_TOOLS}/`);
const { chromium } = tools("playwright-core");
// The package's builder would load axe into a page anew for each size, which takes longer than the check itself.
const AXE = await readFile(createRequire(tools.resolve("@axe-core/playwright")).resolve("axe-core/axe.min.js"), "utf8");

/** If a page ever took it for markup, the page would not show it whole. */
export const HOSTILE = `<script>alert(1)</script><img src=x> & "so" on`;

const DESK = { width: 1280, height: 800 };
const PHONE = { width: 375, height: 700 };
const WCAG = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa"];
const PATIENCE = 60_000;
const MOST_TABS = 100;

export class Visitor {
  faults = [];
  inspected = new Set();

  static async arrive(link, screenshots) {
    const executablePath = process.env.PATH.split(delimiter).map((it) => join(it, "chromium")).find(existsSync);
    assert(executablePath, "`chromium` is not on the PATH: `tests/run` installs it");
    // Playwright's own flags keep it off the network.
    const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
    return new Visitor(browser, link, screenshots).#opens();
  }

  constructor(browser, link, screenshots) {
    Object.assign(this, { browser, link, screenshots, origin: new URL(link).origin });
  }

  async #opens() {
    const context = await this.browser.newContext({ viewport: DESK });
    context.setDefaultTimeout(PATIENCE);
    context.on("request", (request) => {
      if (new URL(request.url()).origin !== this.origin) this.faults.push(`A request elsewhere: ${request.url()}`);
    });
    const page = (this.page = await context.newPage());
    // Chromium logs a CSP violation as an error, and so too a page that comes with a status such as 400.
    page.on("console", (message) => {
      const isAStatus = /status of 40[0134]/.test(message.text()) && !/\.(css|svg)$/.test(message.location().url);
      if (message.type() === "error" && !isAStatus) this.faults.push(`${page.url()}: ${message.text()}`);
    });
    page.on("pageerror", (error) => this.faults.push(`${page.url()}: ${error}`));
    await page.goto(this.link);
    return this;
  }

  /** Someone else does `job` meanwhile, with a session of their own. */
  async meanwhile(role, job) {
    const other = new Visitor(this.browser, this.link, this.screenshots);
    Object.assign(other, { faults: this.faults, inspected: this.inspected });
    await other.#opens();
    await other.becomes(role);
    await job(other);
    await other.page.context().close();
  }

  leaves = () => this.browser.close();

  get main() {
    return this.page.getByRole("main");
  }

  /** A label's first words are enough, since its help follows them. */
  field = (label, within = this.main) => within.getByLabel(new RegExp(`^\\s*${RegExp.escape(label)}`));
  button = (name) => this.page.getByRole("button", { name, exact: true });
  anchor = (name) => this.page.getByRole("link", { name, exact: true });
  row = (words) => this.main.getByRole("row").filter({ hasText: words });

  /** Does what leads to another page, and waits out any long work. */
  async #moves(act) {
    await Promise.all([this.page.waitForEvent("load"), act()]);
    await this.page.waitForFunction(() => !document.title.startsWith("Working…"));
    await this.page.waitForLoadState();
  }

  presses = (name) => this.#moves(() => this.button(name).click());
  follows = (name) => this.#moves(() => this.anchor(name).first().click());
  goesBack = () => this.page.goBack();
  goesTo = (address) => this.#moves(() => this.page.goto(this.origin + address));
  finds = (record) => this.goesTo(`/records?id=${record}`);
  unfolds = (summary) => this.main.getByText(summary, { exact: true }).first().click();
  entersOn = (target) => this.tabsTo(target).then(() => this.#moves(() => this.page.keyboard.press("Enter")));

  async fills(values) {
    for (const [label, value] of Object.entries(values)) await this.field(label).fill(value);
  }

  async tabsTo(target) {
    const element = await target.elementHandle();
    for (let presses = 0; !(await element.evaluate((it) => it === document.activeElement)); presses++) {
      assert(presses < MOST_TABS, `the Tab key does not reach ${target}`);
      await this.page.keyboard.press("Tab");
    }
    assert.notEqual(await element.evaluate((it) => getComputedStyle(it).outlineStyle), "none", "focus does not show");
  }

  async becomes(role) {
    if (!this.page.url().endsWith("/roles")) await this.follows("Try another role");
    await this.presses(`Try as ${role}`);
  }

  async downloads(name) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.anchor(name).click()]);
    return { name: download.suggestedFilename(), bytes: await readFile(await download.path()) };
  }

  /** What can be read, which leaves out whatever is folded away. */
  text = async (within = this.page.locator("body")) => (await within.innerText()).replace(/\s+/g, " ");

  async reads(...all) {
    const text = await this.text();
    for (const words of all) assert(words.test?.(text) ?? text.includes(words), `the page lacks: ${words}`);
  }

  async cannotRead(words) {
    assert(!(await this.text()).includes(words), `the page has: ${words}`);
  }

  /** Asserts the page's heading. With a `name`, it also inspects the page. */
  async sees(heading, name) {
    const actual = await this.text(this.page.getByRole("heading", { level: 1 }).first());
    assert(heading.test?.(actual) ?? actual === heading, `the heading is not: ${heading}`);
    if (name) await this.inspects(name);
  }

  async inspects(name) {
    assert(!this.inspected.has(name), `two pages are named ${name}`);
    this.inspected.add(name);
    await this.page.evaluate(AXE);
    for (const size of [PHONE, DESK]) {
      await this.page.setViewportSize(size);
      const faults = await this.page.evaluate(faultsOfThePage, WCAG);
      this.faults.push(...faults.map((it) => `${name}, ${size.width} px wide: ${it}`));
      if (this.screenshots) {
        const number = `${this.inspected.size}`.padStart(2, "0");
        const path = join(this.screenshots, `${size.width}-${number}-${name}.png`);
        await this.page.screenshot({ path, fullPage: true });
      }
    }
  }
}

/** Runs in the page. `innerText` leaves out text areas and closed details. */
async function faultsOfThePage(standards) {
  const { violations } = await axe.run({ runOnly: standards, resultTypes: ["violations"], preload: false });
  const { scrollWidth, clientWidth } = document.documentElement;
  const jargon = document.body.innerText.match(/.{0,40}(`|\{\s*"|\[\s*").{0,40}/);
  return [
    ...violations.map((it) => `${it.help} (${it.id}): ${it.nodes[0].html}`),
    scrollWidth > clientWidth && `it is ${scrollWidth - clientWidth} px too wide`,
    jargon && `a backtick or JSON shows: ${jargon[0]}`,
    document.querySelector("script, main img") && "it has markup that came from a text",
  ].filter(Boolean);
}
