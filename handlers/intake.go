package handlers

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/segmentio/encoding/json"

	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/run"
	"github.com/agentfix/agentfix/internal/store"
)

// delivery is a verified webhook.
type delivery struct {
	eventType, id string
	payload       []byte
}

// eventHandler is an EventHandler for events that decode into an Event.
type eventHandler[Event any] struct {
	eventTypes []string
	handle     func(context.Context, delivery, Event) error
}

func on[Event any](handle func(context.Context, delivery, Event) error, eventTypes ...string) EventHandler {
	return eventHandler[Event]{eventTypes, handle}
}

func (h eventHandler[Event]) Handles() []string { return h.eventTypes }

func (h eventHandler[Event]) Handle(ctx context.Context, eventType, deliveryID string, payload []byte) error {
	var event Event
	if err := decode(payload, &event); err != nil {
		return err
	}
	return h.handle(ctx, delivery{eventType, deliveryID, payload}, event)
}

// envelope is what all events have in common. The structs here name only the
// fields that are used, since GitHub's other fields change type over time.
type envelope struct {
	Action     string `json:"action"`
	Repository struct {
		ID    int64       `json:"id"`
		Name  string      `json:"name"`
		Owner github.User `json:"owner"`
	} `json:"repository"`
	Installation struct {
		ID int64 `json:"id"`
	} `json:"installation"`
	Sender github.User `json:"sender"`
}

// isFromBotAuthor reports whether the sender is a bot, and the author of the issue or pull request.
// On a pull request of ours, that is agentfix.
func (e envelope) isFromBotAuthor(of github.Issue) bool {
	return e.Sender.IsBot() && e.Sender.ID == of.User.ID
}

// request starts the request for an event that has no id of its own.
// A redelivery keeps its delivery id, so it yields the same identity.
func (e envelope) request(trigger run.Trigger, d delivery) run.Request {
	identity := "delivery/" + d.id
	if d.id == "" {
		identity = fmt.Sprintf("payload/%x", sha256.Sum256(d.payload))
	}
	return run.Request{
		Identity: identity,
		Delivery: d.id,
		Trigger:  trigger,
		Repo: run.Repo{
			ID: e.Repository.ID, Owner: e.Repository.Owner.Login, Name: e.Repository.Name, InstallationID: e.Installation.ID,
		},
		Sender: run.User{ID: e.Sender.ID, Login: e.Sender.Login, Bot: e.Sender.IsBot()},
	}
}

// identifyByItem gives the request the identity of its comment or review, so that it is stored once however it is delivered.
func identifyByItem(r *run.Request, itemID int64) {
	r.ItemID = itemID
	r.Identity = fmt.Sprintf("%d/%d/%s/%d", r.Repo.ID, r.Number, r.Trigger, itemID)
}

// decode uses segmentio's JSON decoder, since with encoding/json a delivery takes about
// twice the processor time, and intake falls below its floor in the benchmark.
func decode[Event any](payload []byte, event *Event) error {
	if err := json.Unmarshal(payload, &event); err != nil {
		return fmt.Errorf("%w: %w", ErrBadPayload, err)
	}
	if event == nil {
		return fmt.Errorf("%w: it is null", ErrBadPayload)
	}
	return nil
}

func nothingToDo(why string) error { return fmt.Errorf("%w: %s", ErrNothingToDo, why) }

// intake has a method for each kind of event, which stores the request that it makes.
type intake struct {
	db *store.Store
	// appID is ours, whose own check is not CI.
	appID int64
}

// add stores a request about one repository.
func (in intake) add(ctx context.Context, r run.Request) error {
	if r.Repo.ID == 0 || r.Repo.Owner == "" || r.Repo.Name == "" {
		return fmt.Errorf("%w: it names no repository", ErrBadPayload)
	}
	if r.Repo.InstallationID == 0 {
		return nothingToDo("the delivery does not come from an installation of the App")
	}
	return in.store(ctx, r)
}

func (in intake) store(ctx context.Context, r run.Request) error {
	added, err := in.db.Add(ctx, r)
	if err == nil && !added {
		return nothingToDo("it is stored already")
	}
	return err
}

// addIfFollowed stores a request that matters only where agentfix is at work.
func (in intake) addIfFollowed(ctx context.Context, r run.Request) error {
	followed, err := in.db.Follows(ctx, r)
	if err != nil {
		return err
	}
	if !followed {
		return nothingToDo("no run is waiting for this")
	}
	return in.add(ctx, r)
}

// addIfRunsFound stores a request if a look-up has found runs for it.
func (in intake) addIfRunsFound(ctx context.Context, r run.Request, runs []run.Run, err error) error {
	if err != nil {
		return err
	}
	if len(runs) == 0 {
		return nothingToDo("no run is waiting for this")
	}
	return in.add(ctx, r)
}
