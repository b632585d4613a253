package run

import (
	"time"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/command"
)

var noon = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)

// said is a maintainer's comment on issue 1, some seconds after noon.
func said(body string, seconds int) Request {
	at := noon.Add(time.Duration(seconds) * time.Second)
	r := Request{Intent: Ask, Trigger: Comment, Sender: User{Login: "maintainer"}, Number: 1, Body: body, At: at, Received: at, Subject: &Subject{}}
	if parsed, ok := command.Parse(body); ok {
		if r.Command = &parsed; parsed.Stop {
			r.Intent = Stop
		}
	}
	return r
}

func event(trigger Trigger, intent Intent, seconds int) Request {
	r := said("", seconds)
	r.Trigger, r.Intent = trigger, intent
	return r
}

// numbered gives the requests the Seq 1, 2, and so on.
func numbered(requests ...Request) []Request {
	for i := range requests {
		requests[i].Seq = int64(i + 1)
	}
	return requests
}

func ended(outcome task.Outcome) Turn {
	return Turn{Stage: StageDone, Result: &task.Result{Outcome: outcome}, Work: Work{Ended: noon}}
}

func published(result task.Result) Turn {
	return Turn{Stage: StageDone, Result: &result, Delivery: Delivery{Pushed: true, Commit: "pushed"}}
}
