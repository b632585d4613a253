package main

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/localhub"
)

const maintainer = "maintainer"

// rig is a local GitHub and a model, and the settings of agentfix for them.
type rig struct {
	*bench
	hub     *localhub.Hub
	model   *model
	dataDir string
	env     []string
	// server listens on address, once serve has started it.
	server  *process
	address string
}

func (b *bench) newRig() *rig {
	r := &rig{bench: b, hub: get(localhub.Start(localhub.Options{Dir: b.tempDir()})), model: b.newModel(), dataDir: b.tempDir()}
	b.cleanUp(r.hub.Close)
	app := r.hub.Settings()
	r.env = []string{
		fmt.Sprint("GITHUB_APP_ID=", app.AppID), "GITHUB_APP_PRIVATE_KEY=" + app.PrivateKey, "GITHUB_WEBHOOK_SECRET=" + app.WebhookSecret,
		"GITHUB_SERVER_URL=" + app.ServerURL, "GITHUB_API_URL=" + app.APIURL, "GITHUB_GRAPHQL_URL=" + app.GraphQLURL,
		"OPENAI_API_KEY=any", "OPENAI_MODEL=scripted", "OPENAI_BASE_URL=" + r.model.url,
		"AGENTFIX_DATA_DIR=" + r.dataDir, "AGENTFIX_FEEDBACK_QUIET=200ms",
	}
	return r
}

// serve starts the server, with its defaults but for env.
func (r *rig) serve(env ...string) *rig {
	r.address = freeAddress()
	r.server = r.start(launch{args: []string{binary, "serve"}, env: slices.Concat(r.env, env, []string{"AGENTFIX_LISTEN=" + r.address})})
	r.awaitHTTP(r.server, "http://"+r.address+"/healthz")
	r.hub.SetWebhookURL("http://" + r.address + handlers.Route)
	return r
}

func (b *bench) awaitHTTP(server *process, url string) {
	b.pollUntil(func() bool {
		server.requireAlive()
		response, err := http.DefaultClient.Do(get(http.NewRequestWithContext(b.ctx, http.MethodGet, url, nil)))
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	})
}
