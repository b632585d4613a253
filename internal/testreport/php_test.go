package testreport_test

import (
	"testing"

	"github.com/agentfix/agentfix/sandbox"
)

func TestPHPUnit(t *testing.T) {
	t.Parallel()
	needPrograms(t, "phpunit", "composer")
	class := func(name, body string) string {
		return "<?php\nnamespace Calc;\nclass " + name + " extends \\PHPUnit\\Framework\\TestCase {\n" + body + "\n}\n"
	}
	p := newProject(t, files{
		"composer.json":   `{"scripts": {"test": ["phpunit", "echo went on"]}}`,
		"phpunit.xml":     `<phpunit stopOnFailure="true"><testsuites><testsuite name="all"><directory>tests</directory></testsuite></testsuites></phpunit>`,
		"tests/ATest.php": class("ATest", "function ("),
		"tests/BTest.php": class("BTest", `function testWrong() { $this->assertSame(3, 2); }
function testExits() { exit(0); }
function testLater() { $this->markTestSkipped(); }`),
		"tests/CTest.php": class("CTest", `static function numbers() { return ["it's one" => [1]]; }
/** @dataProvider numbers */
function testAdds($n) { $this->assertSame(1, $n); }`),
	}, sandbox.Spec{})
	const adds = `Calc\CTest::testAdds with data set "it's one"`
	report := p.expect(outcomes{
		"tests/ATest.php": broken, `Calc\BTest::testWrong`: failed, `Calc\BTest::testExits`: failed, `Calc\BTest::testLater`: skipped, adds: passed,
	}, "composer test")
	expectRest(t, report, "")
	expectDetails(t, report, "tests/ATest.php", "tests/ATest.php", "syntax error")
	expectDetails(t, report, `Calc\BTest::testWrong`, "tests/BTest.php", "2 is identical to 3")
	p.expectChosen(outcomes{adds: passed}, "rm tests/ATest.php && php -d memory_limit=1G /usr/bin/phpunit --filter Adds", report, adds)
}
