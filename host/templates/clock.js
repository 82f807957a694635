// `dispono policy build` loads this before a guest, whose clock would give the time of the build.

function noClock() {
  throw new Error("a policy has no clock: use `now`");
}

Date.now = noClock;
if (globalThis.performance) performance.now = noClock;
globalThis.Date = new Proxy(Date, {
  apply: noClock,
  construct: (target, parts, subclass) =>
    parts.length === 0 ? noClock() : Reflect.construct(target, parts, subclass),
});
