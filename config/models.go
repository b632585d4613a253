package config

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agentfix/agentfix/agent/task"
)

// Model is one model, chosen and ready to be called.
type Model struct {
	// Provider is one of ProviderNames, for messages.
	Provider string
	// API is the protocol that its server speaks, such as APIChat.
	API     string
	ID      string
	APIKey  string
	BaseURL string
}

// IsStandIn reports whether no real model answers, so that nothing can be fixed or graded.
func (m Model) IsStandIn() bool { return m.API == APIMock }

// anyKey completes a remedy. A key is always asked for, so that a forgotten one shows before any work.
const anyKey = " (to any word, for a local server)"

// Choose returns the coder's model and the grader's. The operator's provider
// wins; then the repository's, if the operator has a key for it; then the
// first that has a key. The error is a *task.Problem.
func (m Models) Choose(repoProvider string) (coder, grader Model, err error) {
	provider, err := m.chooseProvider(repoProvider)
	if err != nil {
		return Model{}, Model{}, err
	}
	coder = provider.model()
	coder.ID = cmp.Or(m.Model, coder.ID)
	grader = coder
	grader.ID = cmp.Or(m.GraderModel, coder.ID)
	return coder, grader, nil
}

func (m Models) chooseProvider(repoProvider string) (ProviderInfo, error) {
	switch p, known := m.provider(cmp.Or(m.Provider, repoProvider)); {
	case known && !p.lacksKey():
		return p, nil
	case m.Provider != "" && known:
		return p, &task.Problem{
			Reason: "The provider " + p.Name + " has no key.",
			Remedy: "Set " + p.KeyVariable + anyKey + ", or choose another provider.",
		}
	case m.Provider != "":
		return p, &task.Problem{
			Reason: fmt.Sprintf("The provider %q is unknown.", strings.ToLower(m.Provider)),
			Remedy: "Use one of " + strings.Join(ProviderNames(), ", ") + ".",
		}
	}
	for _, p := range m.Providers() {
		if p.settings.APIKey != "" {
			return p, nil
		}
	}
	return ProviderInfo{}, &task.Problem{Reason: "No model has a key.", Remedy: "Set " + KeyVariables() + anyKey + "."}
}
