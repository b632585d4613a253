package localhub

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"slices"
	"time"

	"github.com/google/uuid"
)

// deliveryTimeout is how long GitHub waits for an answer to a webhook.
const deliveryTimeout = 10 * time.Second

// Delivery is a webhook.
type Delivery struct {
	GUID          string
	Event, Action string
	Payload       []byte
	// Status is the receiver's answer, in [Hub.Deliveries]. It is zero if there was none.
	Status int

	at         time.Time
	redelivery bool
}

type webhooks struct {
	url     string
	holding bool
	held    []Delivery
	// queue keeps a delivery until it has been answered.
	queue []Delivery
	sent  []Delivery
}

// SetWebhookURL says where webhooks go from now on. They are sent in order, in the background, and one that
// fails is not sent again. While the URL is empty they are lost, as they are to a server that is down.
func (h *Hub) SetWebhookURL(url string) {
	defer h.lockToChange()()
	h.webhooks.url = url
}

// Hold keeps new webhooks back until Release.
func (h *Hub) Hold() {
	defer h.lockToChange()()
	h.webhooks.holding = true
}

// TakeHeld hands over the webhooks held so far, for the caller to [Hub.Deliver] or to lose. Holding goes on.
func (h *Hub) TakeHeld() []Delivery {
	defer h.lockToChange()()
	held := h.webhooks.held
	h.webhooks.held = nil
	return held
}

// Release sends the webhooks that are still held, and stops holding.
func (h *Hub) Release() {
	defer h.lockToChange()()
	w := &h.webhooks
	w.queue, w.held, w.holding = append(w.queue, w.held...), nil, false
}

// Flush waits until every webhook that is not held has been sent and answered.
func (h *Hub) Flush(ctx context.Context) error {
	return h.WaitFor(ctx, func() bool { return len(h.queued()) == 0 })
}

func (h *Hub) queued() []Delivery {
	defer h.lock()()
	return h.webhooks.queue
}

// Deliveries lists every attempt to deliver a webhook, in the order of their ends.
func (h *Hub) Deliveries() []Delivery {
	defer h.lock()()
	return slices.Clone(h.webhooks.sent)
}

// Deliver signs a webhook, sends it now, and returns the answer's status or zero.
// Sending one again is a redelivery: it keeps its GUID. One with no GUID gets a new one.
func (h *Hub) Deliver(d Delivery) int {
	unlock := h.lock()
	url := h.webhooks.url
	unlock()
	d.GUID = cmp.Or(d.GUID, uuid.NewString())
	d.Status = h.post(url, d)

	defer h.lockToChange()()
	d.at = h.now()
	h.webhooks.sent = append(h.webhooks.sent, d)
	return d.Status
}

func (h *Hub) post(url string, d Delivery) (status int) {
	ctx, cancel := context.WithTimeout(h.ctx, deliveryTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(d.Payload))
	if err != nil {
		return 0
	}
	mac := hmac.New(sha256.New, []byte(h.secret))
	mac.Write(d.Payload)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-GitHub-Event", d.Event)
	req.Header.Set("X-GitHub-Delivery", d.GUID)
	req.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	req.Close = true // a kept connection could be one to a server that has since restarted
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return 0
	}
	defer resp.Body.Close()
	return resp.StatusCode
}

func (h *Hub) sendWebhooks() {
	for h.WaitFor(h.ctx, func() bool { return len(h.queued()) > 0 }) == nil {
		h.Deliver(h.queued()[0])
		unlock := h.lockToChange()
		h.webhooks.queue = h.webhooks.queue[1:]
		unlock()
	}
}

// emit announces an event of the repository, if the App can see it.
func (r *Repo) emit(event, by string, payload object) {
	if in := r.installation; in != nil && !in.suspended {
		r.hub.enqueue(event, payload.with(object{
			"repository": r.json(), "sender": r.hub.loginJSON(by), "installation": object{"id": in.id, "node_id": nodeID("IN", in.id)},
		}))
	}
}

func (h *Hub) enqueue(event string, payload object) {
	action, _ := payload["action"].(string)
	d := Delivery{GUID: uuid.NewString(), Event: event, Action: action, Payload: encode(payload), at: h.now()}
	switch w := &h.webhooks; {
	case w.holding:
		w.held = append(w.held, d)
	case w.url == "":
		w.sent = append(w.sent, d)
	default:
		w.queue = append(w.queue, d)
	}
}

// listDeliveries answers newest first. An attempt's id, and the cursor, are its place in the log.
func listDeliveries(c *call) *response {
	sent := c.webhooks.sent
	next := min(cmp.Or(c.queryInt("cursor"), len(sent)), len(sent))
	shown := []object{}
	for ; next > 0 && len(shown) < c.perPage(); next-- {
		d := sent[next-1]
		shown = append(shown, object{
			"id": next, "guid": d.GUID, "delivered_at": d.at, "redelivery": d.redelivery, "duration": 0.1,
			"status": cmp.Or(http.StatusText(d.Status), "failed to connect to host"), "status_code": d.Status,
			"event": d.Event, "action": d.Action, "installation_id": nil, "repository_id": nil,
		})
	}
	a := ok(shown)
	if next > 0 {
		a.header = http.Header{"Link": {c.link("next", "cursor", next)}}
	}
	return a
}

func redeliver(c *call) *response {
	id := int(c.id("id"))
	if id < 1 || id > len(c.webhooks.sent) {
		return invalid("delivery_id", "")
	}
	d := c.webhooks.sent[id-1]
	d.redelivery = true
	c.webhooks.queue = append(c.webhooks.queue, d)
	return &response{status: http.StatusAccepted, body: object{}}
}
