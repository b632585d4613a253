// Package reexec holds the two short steps for which the running executable
// starts itself. Each does what a Go program with many threads cannot do for a
// child, and then turns into the next program, so nothing of it stays in memory.
//
// They run from init, which works in a library caller's program too. The package
// imports little, so that its init comes before those of heavier packages.
package reexec

// A step is named by the first argument. Then come the loopback ports to listen
// on, joined by commas, any of its own, "--", and the program to become. The
// listeners are sent over standard input, which is a unix socket.
const (
	// Stage runs as root before bubblewrap, in new mount and network
	// namespaces. Its own arguments are the paths to show at StagedPath.
	Stage = "agentfix-sandbox-stage"
	// Listen runs for an ordinary user, as the first program inside bubblewrap.
	Listen = "agentfix-sandbox-listen"
)

// SpareID is the user and group that sandboxes run as on the host when we are
// root. Distributions give it to no account, and a container's range includes it.
const SpareID = 65533
