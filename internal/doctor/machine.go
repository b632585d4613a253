package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/conda"
	"github.com/agentfix/agentfix/internal/store"
	"github.com/agentfix/agentfix/sandbox"
)

const (
	databaseTimeout = 30 * time.Second
	// modelTimeout lets a local model load.
	modelTimeout = 3 * time.Minute

	dataDirRemedy = "Check that this user can write to AGENTFIX_DATA_DIR."
)

func (c *checker) checkDatabase(ctx context.Context) Finding {
	kind, remedy := "SQLite", dataDirRemedy
	if c.Settings.Server.DatabaseURL != "" {
		kind, remedy = "PostgreSQL", "Check AGENTFIX_DATABASE_URL, and that the database is running."
	}
	if err := withDatabase(ctx, c.Settings, func(ctx context.Context, db *store.Store) error { return db.Ping(ctx) }); err != nil {
		return c.failure(err, remedy)
	}
	return pass("%s answers, and its tables are up to date.", kind)
}

func withDatabase(ctx context.Context, settings config.Settings, use func(context.Context, *store.Store) error) error {
	ctx, cancel := context.WithTimeout(ctx, databaseTimeout)
	defer cancel()
	db, err := store.Open(ctx, settings.DataDir, settings.Server.DatabaseURL)
	if err != nil {
		return err
	}
	return errors.Join(use(ctx, db), db.Close())
}

// checkSandbox relies on sandbox.New, which runs a command in one before it returns.
func (c *checker) checkSandbox(ctx context.Context) Finding {
	engine, err := sandbox.New(ctx, c.Settings.Sandbox, filepath.Join(c.Settings.DataDir, "sandbox"))
	if err != nil {
		return c.failure(err, dataDirRemedy)
	}
	c.engine = engine
	if why := engine.Abilities().PassedOver; why != nil {
		return pass("A command ran under %s. %s %s", engine.Name(), why.Reason, why.Remedy)
	}
	return pass("A command ran under %s.", engine.Name())
}

func checkMicromamba() Finding {
	program, err := conda.Micromamba()
	if err != nil {
		return warn("Without micromamba, a repository gets only the toolchains, libraries and services that are installed already. %s", conda.HowToGet)
	}
	return pass("%s gets what is missing from conda-forge.", program)
}

func (c *checker) checkModels(ctx context.Context) {
	coder, grader, err := c.Settings.Models.Choose("")
	if err != nil {
		c.record("model", c.failure(err, ""))
		return
	}
	c.record("model", c.checkModel(ctx, coder))
	if grader != coder {
		c.record("grader", c.checkModel(ctx, grader))
	}
}

// probe offers the coder's own tool, so that whatever stands in for a model knows it. The call is never run.
var probe = llm.Request{
	System:   "This is a test of the connection. Answer only by calling the tool.",
	Messages: []llm.Message{{Role: llm.RoleUser, Text: "Call bash with the command: echo ready"}},
	Tools: []llm.Tool{{
		Name: "bash", Description: "Runs a shell command.",
		Schema: json.RawMessage(`{"type":"object","properties":{"command":{"type":"string"}},"required":["command"]}`),
	}},
}

func (c *checker) checkModel(ctx context.Context, choice config.Model) Finding {
	if choice.IsStandIn() {
		return warn("The provider is mock, which calls no model. Unset LLM_PROVIDER for real work.")
	}
	const remedy = "Check the provider's key, model and address; see docs/models.md."
	model, err := llm.New(choice)
	if err != nil {
		return c.failure(err, remedy)
	}
	ctx, cancel := context.WithTimeout(ctx, modelTimeout)
	defer cancel()
	response, err := model.Complete(ctx, probe)
	if refusal, ok := errors.AsType[*llm.Error](err); ok {
		return c.failure(err, cmp.Or(refusal.Remedy, remedy))
	}
	if err != nil {
		return c.failure(err, remedy)
	}
	if !slices.ContainsFunc(response.Message.Calls, llm.Call.Valid) {
		return fail("%s answered without a well-formed tool call. Choose a model that can call tools, and switch that on in a local server; see docs/models.md.", choice.ID)
	}
	return pass("%s of %s made a tool call.", choice.ID, choice.Provider)
}
