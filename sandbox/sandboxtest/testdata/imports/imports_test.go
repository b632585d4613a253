// Package imports names the standard packages that the tests' Go projects use.
package imports

import (
	_ "embed"
	_ "math/rand"
	"testing"
)

func TestNothing(*testing.T) {}
