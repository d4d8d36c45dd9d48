// What a command printed, with its colour codes drawn and its other terminal codes dropped.
import { h } from "../dom.js";
import { visible } from "../format.js";

const CODES = /(\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)|\x1b\(B)/;
const COLOURS = ["grey", "red", "green", "yellow", "blue", "magenta", "cyan", "grey"];

export function output(text) {
  let style = {};
  // A progress bar redraws its line after a bare return.
  return text
    .replace(/\r(?!\n)/g, "\n")
    .split(CODES)
    .map((part, index) => {
      if (index % 2) {
        if (part.startsWith("\x1b[") && part.endsWith("m")) style = restyled(style, part.slice(2, -1));
        return null;
      }
      const classes = [style.colour, style.bold && "bold"].filter(Boolean);
      return part && (classes.length ? h(`span.ansi.${classes.join(".")}`, visible(part)) : visible(part));
    });
}

function restyled(style, parameters) {
  const codes = parameters.split(";").map(Number);
  while (codes.length) {
    const code = codes.shift();
    if (code === 0) style = {};
    else if (code === 1 || code === 22) style = { ...style, bold: code === 1 };
    else if ([3, 9].includes(Math.floor(code / 10)) && code !== 38)
      style = { ...style, colour: COLOURS[code % 10] };
    else if (code === 38 || code === 48) {
      // Of the extended colours, only the first sixteen have a counterpart here.
      const isIndexed = codes.shift() === 5;
      const [number] = codes.splice(0, isIndexed ? 1 : 3);
      if (code === 38) style = { ...style, colour: isIndexed && number < 16 && COLOURS[number % 8] };
    }
  }
  return style;
}
