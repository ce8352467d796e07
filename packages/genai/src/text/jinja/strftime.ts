/** C's `strftime` in the C locale and local time, as Python's `datetime.now().strftime` calls it. */
export function strftime(date: Date, format: string): string {
  const getName = (options: Intl.DateTimeFormatOptions): string => date.toLocaleDateString("en-US", options);
  const [year, month, day, hour] = [date.getFullYear(), date.getMonth(), date.getDate(), date.getHours()];
  const dayOfYear = (Date.UTC(year, month, day) - Date.UTC(year, 0, 0)) / 86_400_000;
  /** A number with its width and padding, or a format. */
  const directives: Record<string, string | [number, number, string?]> = {
    a: getName({ weekday: "short" }),
    A: getName({ weekday: "long" }),
    b: getName({ month: "short" }),
    B: getName({ month: "long" }),
    c: "%a %b %e %T %Y",
    d: [day, 2],
    D: "%m/%d/%y",
    e: [day, 2, " "],
    f: [date.getMilliseconds() * 1000, 6],
    F: "%Y-%m-%d",
    H: [hour, 2],
    I: [hour % 12 || 12, 2],
    j: [dayOfYear, 3],
    m: [month + 1, 2],
    M: [date.getMinutes(), 2],
    p: hour < 12 ? "AM" : "PM",
    R: "%H:%M",
    S: [date.getSeconds(), 2],
    T: "%H:%M:%S",
    u: [date.getDay() || 7, 1],
    w: [date.getDay(), 1],
    x: "%D",
    X: "%T",
    y: [year % 100, 2],
    Y: [year, 4],
    z: "", // `datetime.now()` has no time zone.
    Z: "",
    "%": "%",
  };
  const expand = (text: string): string =>
    text.replace(/%(-?)(.)/g, (directive, isUnpadded, letter) => {
      const field = directives[letter];
      if (field === undefined) throw new Error(`strftime_now does not support the directive ${directive}.`);
      if (typeof field === "string") return expand(field);
      return String(field[0]).padStart(isUnpadded ? 0 : field[1], field[2] ?? "0");
    });
  return expand(format);
}
