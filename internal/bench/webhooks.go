package main

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentfix/agentfix/handlers"
	"github.com/agentfix/agentfix/internal/localhub"
)

const (
	connections = 64
	deliveries  = 20_000
	// warmUp deliveries come first, and are not timed. Node needs them to compile its hot code.
	warmUp = 5_000
	// longestBatch cuts either batch short on a slow server.
	longestBatch = 5 * time.Second
	// triggerIssues is how many issues the triggers are spread over.
	triggerIssues = 2_000
)

// delivery is a signed request, less the line that gives it an id.
type delivery []byte

func sign(secret, event string, payload []byte) delivery {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(payload)
	return fmt.Appendf(nil, "Content-Type: application/json\r\nX-GitHub-Event: %s\r\nX-Hub-Signature-256: sha256=%x\r\nContent-Length: %d\r\n\r\n%s",
		event, mac.Sum(nil), len(payload), payload)
}

func webhooks(b *bench) {
	files := get(filepath.Glob(filepath.Join(payloads, "issue*", "*.json")))
	if len(files) == 0 {
		note("webhooks: skipped, since %s holds no payloads", payloads)
		return
	}
	r := b.newRig()
	secret := r.hub.Settings().WebhookSecret
	var samples []delivery
	for _, file := range files {
		var payload bytes.Buffer // GitHub sends no white space
		must(json.Compact(&payload, get(os.ReadFile(file))))
		samples = append(samples, sign(secret, filepath.Base(filepath.Dir(file)), payload.Bytes()))
	}
	triggers := r.triggers()

	var onTriggers peerFigure
	onSamples := b.peer("Probot", func(b *bench) figure {
		address := b.startProbot(r.hub.Settings())
		rate := b.flood(address, samples, http.StatusOK)
		onTriggers.figure = b.flood(address, triggers, http.StatusOK)
		return rate
	})
	onTriggers.name = onSamples.name

	r.serve()
	compare("Webhooks, the sample payloads", b.flood(r.address, samples, http.StatusOK), onSamples, intakeFloor)
	compare("Webhooks, each a stored trigger", b.flood(r.address, triggers, http.StatusAccepted), onTriggers, noFloor)
}

// triggers are the sample of a new label, made to add ours to issues of a repository on the hub.
func (r *rig) triggers() []delivery {
	type object = map[string]any
	repo := r.hub.CreateRepo(localhub.RepoSpec{Writers: []string{maintainer}})
	var event object
	must(json.Unmarshal(get(os.ReadFile(filepath.Join(payloads, "issues", "labeled.payload.json"))), &event))
	repository, sender := event["repository"].(object), event["sender"].(object)
	repository["id"], repository["name"], repository["owner"].(object)["login"] = repo.ID, repo.Name(), repo.Owner()
	sender["id"], sender["login"] = r.hub.User(maintainer).ID, maintainer
	event["label"].(object)["name"], event["installation"] = handlers.Label, object{"id": repo.InstallationID()}
	triggers := make([]delivery, triggerIssues)
	for i := range triggers {
		event["issue"].(object)["number"] = repo.OpenIssue(maintainer, "A fault", "")
		triggers[i] = sign(r.hub.Settings().WebhookSecret, "issues", get(json.Marshal(event)))
	}
	return triggers
}

// flood returns how many deliveries are answered in a second.
func (b *bench) flood(address string, with []delivery, want int) figure {
	b.send(address, with, warmUp, want)
	began := time.Now()
	answered := b.send(address, with, deliveries, want)
	return figure{float64(answered) / time.Since(began).Seconds(), "/s"}
}

// send writes to sockets itself, since net/http's client would take the processor from the server.
func (b *bench) send(address string, from []delivery, count, want int) int64 {
	batch, end := rand.Text(), time.Now().Add(longestBatch)
	var next, answered atomic.Int64
	group, ctx := errgroup.WithContext(b.ctx)
	for range connections {
		group.Go(func() error {
			conn, err := net.Dial("tcp", address)
			if err != nil {
				return err
			}
			defer conn.Close()
			answers := bufio.NewReader(conn)
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil && time.Now().Before(end); i = int(next.Add(1)) - 1 {
				head := fmt.Appendf(nil, "POST %s HTTP/1.1\r\nHost: %s\r\nX-GitHub-Delivery: %s-%d\r\n", handlers.Route, address, batch, i)
				if err := roundTrip(conn, answers, net.Buffers{head, from[i%len(from)]}, want); err != nil {
					return err
				}
				answered.Add(1)
			}
			return ctx.Err()
		})
	}
	must(group.Wait())
	return answered.Load()
}

func roundTrip(conn net.Conn, answers *bufio.Reader, request net.Buffers, want int) error {
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		return err
	}
	if _, err := request.WriteTo(conn); err != nil {
		return err
	}
	answer, err := http.ReadResponse(answers, nil)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != want {
		text, _ := io.ReadAll(answer.Body) // the status is the finding
		return fmt.Errorf("a webhook was answered with %s, not %d: %s", answer.Status, want, text)
	}
	return nil
}
