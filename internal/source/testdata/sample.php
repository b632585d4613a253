<?php
declare(strict_types=1);
namespace Shapes; # PROSE
/** PROSE */
const LIMIT = 3;
$hit_arrow = fn(int $a): int => $a ? -$a : 0;
$miss_closure = function () use ($hit_arrow) {};
abstract class Box {
    abstract function size(): int;
    #[Marked]
    public static function hit_static(?int $a = null): \Generator { // PROSE
        yield <<<TEXT
            // kept }
            TEXT;
    }
}
echo $hit_arrow(1), Box::hit_static()->current(), ' # kept';
?>
It's // kept
