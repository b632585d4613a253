package testreport_test

import (
	"testing"

	"github.com/agentfix/agentfix/sandbox"
)

func TestMinitest(t *testing.T) {
	t.Parallel()
	needPrograms(t, "ruby", "rake", "bundle")
	p := newProject(t, files{
		"Gemfile":        "gem 'rake'\ngem 'minitest'\n",
		"Rakefile":       "require 'rake/testtask'\nRake::TestTask.new { |t| t.pattern = 'test/*_test.rb' }\n",
		"test/a_test.rb": "require 'missing'\n",
		"test/b_test.rb": `require 'minitest/autorun'
class Sums < Minitest::Test
  def test_wrong; assert_equal 3, 2; end
  def test_exits; exit 0; end
  def test_later; skip; end
  def test_starts_a_runner; refute system('ruby', '-rminitest/autorun', '-e', 'describe(1) { it { flunk } }'); end
end
`,
		"test/c_test.rb": "require 'minitest/autorun'\ndescribe 'calc' do\n  it('adds \"é\"') { pass }\n  it('doubles') { pass }\nend\n",
	}, sandbox.Spec{})
	const adds, doubles, command = `test/c_test.rb::calc#adds "é"`, "test/c_test.rb::calc#doubles", "bundle exec rake test"
	report := p.expect(outcomes{
		"test/a_test.rb": broken, "test/b_test.rb::Sums#test_wrong": failed, "test/b_test.rb::Sums#test_exits": failed,
		"test/b_test.rb::Sums#test_later": skipped, "test/b_test.rb::Sums#test_starts_a_runner": passed, adds: passed, doubles: passed,
	}, command)
	expectRest(t, report, "")
	expectDetails(t, report, "test/a_test.rb", "test/a_test.rb", "missing")
	expectDetails(t, report, "test/b_test.rb::Sums#test_wrong", "test/b_test.rb", "Expected: 3")
	p.expectChosen(outcomes{"test/a_test.rb": broken, adds: passed}, "rake test", report, adds)
	p.expect(outcomes{adds: passed, doubles: passed}, "ruby test/b_test.rb && ruby test/c_test.rb", "test/c_test.rb")
}

func TestRSpec(t *testing.T) {
	t.Parallel()
	needPrograms(t, "ruby", "rspec")
	p := newProject(t, files{
		".rspec":         "--fail-fast\n",
		"spec/a_spec.rb": "def (\n",
		"spec/b_spec.rb": `RSpec.describe 'calc' do
  it('is wrong') { expect(2).to eq 3 }
  it('exits') { exit 0 }
  xit('waits') {}
  context 'with zero' do
    it { expect(0).to eq 0 }
  end
end
`,
	}, sandbox.Spec{})
	const unnamed = "spec/b_spec.rb::calc with zero it { expect(0).to eq 0 }"
	report := p.expect(outcomes{
		"spec/a_spec.rb": broken, "spec/b_spec.rb::calc is wrong": failed, "spec/b_spec.rb::calc exits": failed,
		"spec/b_spec.rb::calc waits": skipped, unnamed: passed,
	}, "rspec")
	expectRest(t, report, "")
	expectDetails(t, report, "spec/b_spec.rb::calc is wrong", "spec/b_spec.rb", "expected: 3")
	p.expectChosen(outcomes{unnamed: passed}, "rspec spec/b_spec.rb", report, unnamed)
}

func TestTestUnit(t *testing.T) {
	t.Parallel()
	needPrograms(t, "ruby")
	p := newProject(t, files{"test/test_calc.rb": `require 'test/unit'
class Sums < Test::Unit::TestCase
  def test_wrong; assert_equal 3, 2; end
  def test_later; omit; end
  test('adds') { assert_equal 2, 2 }
end
`}, sandbox.Spec{})
	const sums, command = "test/test_calc.rb::Sums#", "ruby test/test_calc.rb"
	report := p.expect(outcomes{sums + "test_wrong": failed, sums + "test_later": skipped, sums + "adds": passed}, command)
	expectRest(t, report, "")
	p.expectChosen(outcomes{sums + "adds": passed}, command, report, sums+"adds")
}
