// Package soak holds the long test that "make soak" runs: hundreds of issues through the built
// server, on loopback, while its processes, its database, GitHub and the model all fail at random.
package soak
