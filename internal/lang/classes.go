package lang

// Class is a kind of file. A language lists its files as in .gitignore, with braces for
// alternatives: a pattern matches at any depth unless it starts with a slash, and one that
// ends in a slash matches all that is in the directory.
type Class int

// The classes.
const (
	// Code is program text. OtherCode is that of a language whose conventions for tests are not known.
	Code Class = iota
	OtherCode
	// Declarations are written by hand like code, but no test runs them.
	Declarations
	// Script is code that a command may run directly, other than a shell's.
	Script

	// OtherSource is any other file that is written for the product and holds no private data, such as a template.
	OtherSource
	// ShellScript is a script for any shell.
	ShellScript
	// These say how comments are written where no Syntax does: after "--", as in HTML, or after "#" or "//".
	DashComments
	Markup
	Settings

	// TestFile is a test or a fixture.
	TestFile
	// SpecCode is code in a language whose tests are often called specs.
	SpecCode
	// IsolatedTests can be run alone, and do not affect the results of other files. SharedTests can be run alone, but may.
	IsolatedTests
	SharedTests

	// ProjectRoot marks the directory of a project. Its patterns are plain names.
	ProjectRoot
	// Manifest declares dependencies.
	Manifest
	// Lockfile records resolved dependencies. A project does not build without a RequiredLockfile.
	Lockfile
	RequiredLockfile
	// Harness decides what the test command runs, and LintSettings what a linter looks for.
	Harness
	LintSettings
	// BuildFile is any other file that CI runs or installs from.
	BuildFile

	// BuildScript is a Harness file that also says how the product is built. It is matched in lower case.
	BuildScript
	// RunnerSetup is a script that configures a runner, rather than holding checks.
	RunnerSetup
	// CompiledUnit is a file that build scripts list by name.
	CompiledUnit
	// PackageMarker changes what a program does merely by existing.
	PackageMarker
	// DirModule is the name, without extension, of a file that is imported by the name of its directory.
	DirModule

	// CacheDir is the name of a directory that only tools write to.
	CacheDir
	// InstallDir is the name of a directory of installed packages, which a fixture may imitate.
	InstallDir
	// InstalledFile lies among installed packages.
	InstalledFile
	// CacheMarker shows that its directory is a cache or holds installed packages.
	CacheMarker
	// ToolOutput is what tools drop wherever they run.
	ToolOutput
	// NeverOutput is not written by any build, even if its directory is called "build" or "dist".
	NeverOutput
	// InstallerInput is read by a package manager beside the manifests.
	InstallerInput
	// InstallerOutput is left in a checkout by a package manager that builds none of its code.
	InstallerOutput
	// BuildToolReport is a JUnit report that counts even beside a runner's own results.
	BuildToolReport
)

// TestNames returns the pattern for the names that tests have in most languages.
func TestNames(extensions string) string {
	return " {test[-_]*,*[._-]{test,tests,test-d},test,tests,conftest}." + extensions + " "
}

// Phrase is a kind of text that is searched for in scripts, code or output.
type Phrase int

// The phrases.
const (
	// CheckProgram is the name of a program that check commands often start with.
	CheckProgram Phrase = iota
	// StartsTests is a script's call of a test runner, or its import of a test file.
	StartsTests
	// InstallsByName is an option with which setup may install the repository's own package as if it were a download.
	InstallsByName

	// NoTestFiles is what a runner prints in place of a report when it finds nothing to run.
	NoTestFiles
	// CompileError starts the output of a failed compilation for which the tool writes no report.
	CompileError
	// LenientReport marks the JUnit report of a tool that was told to succeed over failing tests.
	LenientReport
	// ClassSetup is the name under which a JUnit report lists a class that could not be set up.
	ClassSetup
	// LibraryFrame is a line of a stack trace outside the project's code.
	LibraryFrame
	// StackFrame is the start of any line of a stack trace.
	StackFrame
	// Volatile is a part of a test's message that differs from one test run to the next.
	Volatile

	// TestDefinition captures the name or title of a test in its source.
	TestDefinition
	// Doctest starts a test within documentation.
	Doctest
	// MayExit is code that may end the process with success, or swallow its failure.
	MayExit

	// The phrases from here on ignore case.

	// LoadedByRunner is the path of code that only a test runner loads.
	LoadedByRunner
	// TestTooling is the path of code that serves a test runner, and is no part of the product.
	TestTooling
	// FrameworkCall is the name of a call that defines a test, asserts something or looks a name up.
	FrameworkCall
	// ReadsText is a way for a test to get at the text of a source file.
	ReadsText
	// CheckerNotFound is what a tool says when it cannot start a linter or the like.
	CheckerNotFound
	// MissingDependency is a message that blames the environment, and CodeMistake one that blames the code.
	MissingDependency
	CodeMistake
)
