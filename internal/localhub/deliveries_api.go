package localhub

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
)

// listDeliveries answers newest first. An attempt's id, and the cursor, are its place in the log.
func (c *call) listDeliveries() *answer {
	query, sent := c.req.URL.Query(), c.webhooks.sent
	asked, _ := strconv.Atoi(query.Get("per_page"))
	cursor, _ := strconv.Atoi(query.Get("cursor"))
	next := min(cmp.Or(cursor, len(sent)), len(sent))
	shown := []object{}
	for ; next > 0 && len(shown) < min(cmp.Or(asked, defaultPageSize), c.pageSize); next-- {
		d := sent[next-1]
		shown = append(shown, object{
			"id": next, "guid": d.GUID, "delivered_at": d.at, "redelivery": d.redelivery, "duration": 0.1,
			"status": cmp.Or(http.StatusText(d.Status), "failed to connect to host"), "status_code": d.Status,
			"event": d.Event, "action": d.Action, "installation_id": nil, "repository_id": nil,
		})
	}
	a := ok(shown)
	if next > 0 {
		query.Set("cursor", strconv.Itoa(next))
		a.header = http.Header{"Link": {fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.URL, c.req.URL.Path, query.Encode())}}
	}
	return a
}

func (c *call) redeliver() *answer {
	id := int(c.id("id"))
	if id < 1 || id > len(c.webhooks.sent) {
		return invalid("delivery_id", "")
	}
	d := c.webhooks.sent[id-1]
	d.redelivery = true
	c.webhooks.queue = append(c.webhooks.queue, d)
	return &answer{status: http.StatusAccepted, body: object{}}
}
