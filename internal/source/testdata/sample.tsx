const React = { hit_create: (...parts: unknown[]) => parts };
const hit_identity = <T,>(a: T) => a;
export const hit_View = ({ name }: { name: string }) => (
  <a href="http://kept" title='{'>
    It's // kept {/* PROSE */}
    {name && <b>{`}`}</b>}
    {/* PROSE */}
    <br />
  </a>
);
function miss_after() { return 1 < 2; } // PROSE
console.log(JSON.stringify(hit_View({ name: hit_identity("a") })));
