// PROSE
'use strict'
exports.hit_arrow = (a) => -a
exports.miss_arrow = async a => ({ a })
const pattern = /[/{]'\/\/ kept/, half = 4 / 2 /* PROSE */ / 1;
function hit_strict() { "use strict"; return this === undefined }
function* hit_generator(a = { miss_default() { return 1 } }.c) { yield `${a} ${`}`} // kept` }
class Base { hit_base() { return 1 } }
class Box extends Base {
  hit_field = (a) => a ?? 1
  static async hit_static() { const hit_nested = function () { return 2 }; return hit_nested() }
  get hit_getter() { return super.hit_base() }
  #miss_private() {}
}
module.exports.table = { hit_method(a) { if (a) /}/.test(a); switch (a) { case 1: { switch (a) { default: return a } } } }, 'miss_key': x => y => x + y, other: half ? 1 : 2 }
console.log(exports.hit_arrow(1), pattern, half, hit_strict(), [...hit_generator()], new Box(1).hit_getter, new Box().hit_field(), exports.table.hit_method(1))
Box.hit_static().then(a => console.log(a, Object.keys(globalThis)))
