// Package lang defines Language, the value that holds all that agentfix knows
// about one language, and the helpers for writing one.
//
// Each language is a package below this one, and package languages lists them.
// None of them runs a program or imports the rest of agentfix, so any package may use them.
package lang

import "github.com/agentfix/agentfix/internal/lang/scan"

// Language describes one language and its usual tools. Every field is optional.
// A string that holds a list separates its words by white space.
type Language struct {
	// Files gives the patterns of the language's files in each class.
	Files map[Class]string
	// IsTest overrules the usual names and places of tests, for the files that it decides.
	IsTest func(file string) (isTest, decided bool)
	// Outputs maps the name of a build's output directory to the manifests that it lies beside.
	Outputs map[string]string
	// Phrases gives regular expressions for what the language's scripts and tools say.
	Phrases map[Phrase]string

	// Detect finds the projects in a repository. testCommand is the text of the
	// repository's own test command and of the scripts that it runs, which may name a runner.
	Detect func(t *Tree, testCommand string) []Project
	// SetupOrder puts the setup of a language after that of those which it builds extensions with.
	SetupOrder int
	// AsOf lists the variables that, set to a time, keep installers from choosing any later release.
	AsOf string
	// TestScripts returns the shell commands for tests that a directory's manifest defines.
	TestScripts func(t *Tree, dir string) []string

	Tools []Tool
	// Bins lists globs for where the tools are installed without being on PATH. A relative one starts at the home directory.
	Bins string
	Home Home
	// Hosts lists the package registries that every sandbox may download from.
	Hosts string
	// ProxyEnv returns the variables for tools that ignore the usual ones for a proxy and its certificate.
	ProxyEnv func(Proxy) []string

	CI       CI
	Runner   Runner
	Proof    Proof
	Syntaxes []*scan.Syntax
}

// Home says what setup keeps in a sandbox's home directory. Its paths start there.
type Home struct {
	// Downloads lists caches that go by version or by content, and so cannot stand in for changed sources.
	Downloads string
	// Prefix is where dependencies are installed. Its "bin" leads the sandbox's PATH.
	Prefix string
	// Uninstall is bash that removes from "$home" what was installed from the files of another checkout.
	Uninstall string
	// ReuseEnv lists variables that make setup prefer earlier downloads.
	ReuseEnv string
	// Variables are those that container images set to a directory in their root, which a sandbox cannot write.
	Variables []HomeVariable
}

// HomeVariable names a directory that a tool writes in.
type HomeVariable struct {
	Name string
	// Dir replaces an image's value. With none, the variable is unset.
	Dir string
	// SearchPath, if set, is the variable through which the tool still finds what the image installed.
	// An empty entry in it must stand for the tool's defaults.
	SearchPath string
}

// Proxy says how programs in a sandbox reach the network.
type Proxy struct {
	Host, Port string
	// Direct are the hosts to reach without the proxy.
	Direct []string
	// PEMFile and KeyStore hold the certificate to trust.
	PEMFile, KeyStore, KeyStorePassword string
}
