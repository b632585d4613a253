// Package fuzztest lets an ordinary test run do some fuzzing, where Go would only try a fuzz test's examples.
package fuzztest

import (
	"math/rand/v2"
	"strings"
	"testing"
)

const variants = 300

// troublemakers are what parsers of text tend to trip over.
var troublemakers = []string{
	"\n", "\r\n", "\r", "\t", " ", "\x00", "\xff", "\xc3", "\ufeff", "\u200b", "İ", "—", "\x1b[31m",
	`"`, "'", "`", `\`, "<", ">", "{", "}", "[", "]", ":", "#", "-", "&", "*", "=", "null", "-1", "99999999999999999999",
}

// Seed gives a fuzz test of one string its examples, and variants of them that are the same in every run.
func Seed(f *testing.F, examples ...string) {
	f.Helper()
	for _, example := range examples {
		f.Add(example)
	}
	random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // it is meant to repeat
	span := func(text string) (from, to int) {
		from = random.IntN(len(text) + 1)
		return from, min(from+random.IntN(12), len(text))
	}
	for i := range variants {
		text := examples[i%len(examples)]
		for range 1 + random.IntN(3) {
			from, to := span(text)
			other := examples[random.IntN(len(examples))]
			otherFrom, otherTo := span(other)
			options := []string{"", other[otherFrom:otherTo], strings.Repeat(text[from:to], 3), troublemakers[random.IntN(len(troublemakers))]}
			text = text[:from] + options[random.IntN(len(options))] + text[to:]
		}
		f.Add(text)
	}
}
