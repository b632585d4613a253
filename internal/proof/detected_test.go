package proof_test

import (
	"testing"

	"github.com/agentfix/agentfix/agent/task"
)

func TestCMake(t *testing.T) {
	t.Parallel()
	const (
		code  = "#include <stdlib.h>\nint add(int a, int b) {\n\t"
		tests = "int add(int, int);\nint main(void) {\n\tif (add(1, 0) != 1) return 1;\n"
		more  = tests + "\tif (add(1, 2) != 3) return 1;\n\treturn 0;\n}\n"
	)
	base := files{
		"CMakeLists.txt": "cmake_minimum_required(VERSION 3.16)\nproject(calc C)\noption(CALC_TESTS \"\" OFF)\nif(CALC_TESTS)\nenable_testing()\n" +
			"add_executable(sums calc.c tests/sums.c)\nadd_test(sums sums)\nendif()\n",
		"calc.c": code + "return a - b;\n}\n", "tests/sums.c": tests + "\treturn 0;\n}\n",
	}
	runWithTool(t, "cmake", base, map[string]scenario{
		"a new case in an old program": {
			change: files{"calc.c": code + "return a + b;\n}\n", "tests/sums.c": more},
			status: task.Pass, want: &task.Proof{PerTest: true, Proving: []string{"sums"}},
		},
		"code that ends the program early": {
			change: files{"calc.c": code + "exit(0);\n}\n", "tests/sums.c": more}, status: task.Unknown, says: "exits with status 0",
		},
	})
}
