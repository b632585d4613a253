// Package agentfix holds the GitHub App's manifest. The library is package agent.
package agentfix

import _ "embed"

// Manifest is app.yml: the permissions and events that the App needs.
//
//go:embed app.yml
var Manifest string
