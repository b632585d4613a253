package testreport_test

import (
	"os/exec"
	"testing"

	"github.com/agentfix/agentfix/sandbox"
)

func needPrograms(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath("/usr/bin/" + program); err != nil {
			unavailable(t, program)
		}
	}
}

var cPrograms = files{
	"good.c":  "int main(void) { return 0; }\n",
	"later.c": "int main(void) { return 0; }\n",
	"bad.c":   "#include <stdio.h>\nint main(void) { puts(\"2 is not 3\"); return 1; }\n",
	"skip.c":  "int main(void) { return 77; }\n",
}

// breakLater leaves the program of the earlier build in place, which would pass.
const breakLater = "echo 'int main(void) { return missing; }' >later.c && "

func TestCTest(t *testing.T) {
	t.Parallel()
	needPrograms(t, "cmake", "ninja", "make", "cc")
	p := newProject(t, cPrograms.with(files{"CMakeLists.txt": `cmake_minimum_required(VERSION 3.16)
set(CMAKE_C_COMPILER_WORKS ON)
project(calc C)
enable_testing()
foreach(name later bad good skip)
  add_executable(${name} ${name}.c)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
set_tests_properties(skip PROPERTIES SKIP_RETURN_CODE 77)
`}), sandbox.Spec{})
	all := outcomes{"later": passed, "bad": failed, "good": passed, "skip": skipped}
	report := p.expect(all, "cmake -B make && cd make && make && make test")
	expectDetails(t, report, "bad", "", "2 is not 3")
	expectRest(t, report, "")
	expectRest(t, p.expect(all, "cmake -B ninja -G Ninja && ninja -C ninja && cmake --build ninja --target test"), "")
	p.expectChosen(outcomes{"good": passed}, "cd make && ctest -Q", report, "good")

	const target = "the build of CMakeFiles/later.dir/later.c.o"
	all["later"], all[target] = broken, broken
	for _, command := range []string{"cmake --build make && cd make && ctest", "cd ninja && ninja && ninja test"} {
		report = p.expect(all, breakLater+command)
		expectDetails(t, report, target, "", "later.c:1:")
		expectRest(t, report, "")
	}
	if report = p.run("cmake --build make && make/good"); report.PerTest || report.Exit.Code == 0 {
		t.Errorf("a failed build with no ctest after it gave %+v", report)
	}
}

func TestMeson(t *testing.T) {
	t.Parallel()
	needPrograms(t, "meson", "ninja", "cc")
	p := newProject(t, cPrograms.with(files{
		"meson.build": "project('calc', 'c')\nforeach name : ['later', 'bad', 'good', 'skip']\n  test(name, executable(name, name + '.c'))\nendforeach\n",
	}), sandbox.Spec{})
	all := outcomes{"later": passed, "bad": failed, "good": passed, "skip": skipped}
	report := p.expect(all, "meson setup out && ninja -C out test")
	expectDetails(t, report, "bad", "", "2 is not 3")
	expectRest(t, report, "")
	p.expectChosen(outcomes{"good": passed}, "meson test -C out", report, "good")
	all["later"], all["the build of later.p/later.c.o"] = broken, broken
	expectRest(t, p.expect(all, breakLater+"meson compile -C out && meson test -C out"), "")
}
