#! /usr/bin/env node
import { sep } from "node:path"; /* PROSE
PROSE */
export const hit_arrow = (a) =>
  a + sep;
export default function miss_default() {}
class Base {}
class Box extends Base {
  a = 1;
  constructor() { super()
    this.a++ }
}
console.log(hit_arrow("a"), await new Box().a);
