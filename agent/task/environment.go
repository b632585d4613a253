package task

// Environment says how a repository was set up and tested, and who said so.
type Environment struct {
	Parts []EnvironmentPart `json:"parts"`
	// Config is set when the installer worked the environment out. It is the text for .ai/config.yaml.
	Config string `json:"config,omitempty"`
}

// EnvironmentPart is one part of an Environment.
type EnvironmentPart struct {
	// Name is "toolchains", "services", "env", "setup", "service" or "tests".
	Name  string `json:"name"`
	Value string `json:"value,omitempty"`
	// From lists the files that it was read from, or is FromDetection or FromInstaller.
	From string `json:"from"`
}

// String says where the part came from, and what it is unless that is a script.
func (p EnvironmentPart) String() string {
	if p.IsScript() {
		return p.Name + " from " + p.From
	}
	return p.Name + " from " + p.From + ": " + p.Value
}

// IsScript tells a command from a list of names.
func (p EnvironmentPart) IsScript() bool {
	return p.Name == "setup" || p.Name == "service" || p.Name == "tests"
}

// The sources of an environment that are not files.
const (
	FromDetection = "detection"
	FromInstaller = "the installer"
)
