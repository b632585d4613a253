/** PROSE */
type Handler = (a: number) => number;
type Pick2<T> = T extends { f: () => infer R } ? { g: () => R } : never;
interface Shape { area: () => number; scale(by: number): { f: () => void } }
export const hit_typed: Handler = (a) => -a;
export const hit_generic = <T extends { a: number }>(x: T): { b: T } => ({ b: x });
export function hit_overloaded(a: string): string;
export function hit_overloaded(a: number): number;
export function hit_overloaded(a: unknown, done?: () => void): unknown { done?.(); return a; }
function miss_guard(a: unknown): a is { f: () => void } { return a !== null; }
abstract class Base<T = { f: () => void }> {
  abstract size(): T;
  callback?: (a: T) => void;
}
class Box extends Base<number> {
  constructor(private readonly n: number) { super(); }
  size(): number { return this.n! / 2; }
  hit_field: () => Promise<void> = async () => {};
}
const table = new Map<string, { f: () => void }>() as unknown as { get: () => void };
const shape: Partial<Shape> & Pick2<{ f: () => 1 }> = { g: () => 1 };
void new Box(2).hit_field();
console.log(hit_typed(1), hit_generic({ a: 1 }), hit_overloaded(1), typeof miss_guard, table, shape.g(), new Box(2).size());
