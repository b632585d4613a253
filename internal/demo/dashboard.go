package demo

import (
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/scripted"
)

// announceDashboard says how to reach the dashboard, and gives the script an honest answer to whatever is asked there.
func (s *story) announceDashboard(server config.Server) {
	s.script.Append(scripted.Script{Coder: []scripted.Step{scripted.Forever(scripted.Finish(scripted.Finished{
		Outcome: "gave_up",
		Summary: "The demo's model is a script, and it has ended. Set a model key and start the demo again to ask for work of your own.",
	}))}})
	s.heading("The dashboard is at %s", server.PublicURL)
	s.say("Sign in with GitHub there, and continue as %s. Press Ctrl-C to end the demo.", maintainer)
	s.say("For the API and `agentfix runs`: AGENTFIX_PUBLIC_URL=%s AGENTFIX_API_TOKEN=%s", server.PublicURL, server.APIToken)
}
