//go:build !never

// PROSE
package main

import (
	_ "embed"
	"fmt"
)

//go:embed empty.txt
var empty string

const (
	one, two = 1, 2 // PROSE
)

type handler func(int) struct{}

type box[T any] struct{ callback func() }

var hit_literal = func(a int) int { return -a }

func (b *box[T]) hit_method() interface{ Error() string } { return nil }

func hit_generic[T int | string](a T) (b T, f func() struct{}) {
	hit_nested := func() rune { return '{' } /* PROSE */
	_ = hit_nested()
	return a, nil
}

func miss_function() {}

func main() {
	a, _ := hit_generic(`
// kept`)
	fmt.Println(hit_literal(one+two), new(box[int]).hit_method(), a, empty)
}
