package outbuf

import (
	"fmt"
	"strings"
	"testing"
)

func TestBuffersStayWithinTheirBounds(t *testing.T) {
	for _, tt := range []struct{ writes, tail, capped string }{
		{"a b", "ab", "ab"},
		{"ab c", "abc", "abc"},
		{"ab cd", "bcd", ""},
		{"abcdefg h", "fgh", ""},
	} {
		tail, capped := &Tail{Max: 3}, &Capped{Max: 3}
		for part := range strings.FieldsSeq(tt.writes) {
			fmt.Fprint(tail, part)
			fmt.Fprint(capped, part)
		}
		if tail.String() != tt.tail || capped.String() != tt.capped || capped.Overflowed != (tt.capped == "") {
			t.Errorf("%q left the tail %q and %q, overflowed %t", tt.writes, tail, capped, capped.Overflowed)
		}
	}
}
