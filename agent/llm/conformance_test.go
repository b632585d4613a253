package llm_test

// These tests hold for every adapter, driven by the real loop.

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/agentfix/agentfix/agent/llm"
	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/config"
	"github.com/agentfix/agentfix/internal/loop"
)

var (
	thoughtful = reply{text: "Looking.", reasoning: true, calls: []call{{"run", `{"n":1}`}}}
	tooLong    = fails(http.StatusBadRequest, "This model's maximum context length is 8192 tokens.")
)

func TestMessagesGoBackWholeAlsoAfterARestart(t *testing.T) {
	for _, form := range []string{"stream", "plain JSON"} {
		t.Run(form, func(t *testing.T) {
			eachDialect(t, func(t *testing.T, p *provider) {
				first := p.says(thoughtful)
				if form == "plain JSON" {
					first = sends(http.StatusOK, "\n"+p.whole(thoughtful))
				}
				_ = wantError[*task.Problem](t, p.play(first, fails(http.StatusUnauthorized, "no")))
				p.restart(config.Limits{})
				requests := p.mustPlay(p.says(finish))

				wantIn(t, requests[1].Raw, secretThought, unknownField, "Looking.", p.cacheHint)
				if string(requests[1].Raw) != string(requests[2].Raw) {
					t.Errorf("the restart changed the request:\n%s\n%s", requests[1].Raw, requests[2].Raw)
				}
				want := task.Usage{Calls: 2, InputTokens: 2000, CachedTokens: 1200, OutputTokens: 100, UnpricedTokens: 2100}
				if got := p.options.Budget.Usage(); got != want || len(p.ran) != 1 {
					t.Errorf("usage %+v; ran %q", got, p.ran)
				}
			})
		})
	}
}

func TestReasoningIsDroppedOnceAServerRefusesIt(t *testing.T) {
	eachDialect(t, func(t *testing.T, p *provider) {
		strict := func(r reply) http.HandlerFunc {
			return p.refusing(secretThought, "messages[1]: reasoning is not accepted in the input", p.says(r))
		}
		requests := p.mustPlay(strict(thoughtful), strict(thoughtful), strict(thoughtful), strict(finish))
		if len(requests) != 4 {
			t.Errorf("%d requests were made, want one refusal among four", len(requests))
		}
		wantIn(t, p.latest().Text(), "Looking.")
	})
}

func TestChangeThatDoesNotHelpIsForgotten(t *testing.T) {
	eachDialect(t, func(t *testing.T, p *provider) {
		_ = wantError[*task.Problem](t, p.play(p.says(thoughtful), fails(http.StatusBadRequest, "thinking is hard")), "thinking is hard")
		p.mustPlay(p.says(finish))
		wantIn(t, p.latest().Raw, secretThought)
	})
}

func TestAnotherModelGetsTheConversationWithoutTheReasoning(t *testing.T) {
	eachDialect(t, func(t *testing.T, p *provider) {
		_ = wantError[*task.Problem](t, p.play(p.says(thoughtful), fails(http.StatusUnauthorized, "no")))
		p.settings.ID = "another"
		p.restart(config.Limits{})
		p.mustPlay(p.says(finish))
		wantNotIn(t, p.latest().Raw, secretThought)
		wantIn(t, p.latest().Text(), "Looking.")
	})
}

func TestOverflowAfterParallelCallsKeepsTheTaskAndWholeExchanges(t *testing.T) {
	eachDialect(t, func(t *testing.T, p *provider) {
		p.output = strings.Repeat("output ", 3000)
		parallel := reply{reasoning: true, calls: []call{{"run", `{"n":2}`}, {"run", `{"n":3}`}, {"run", `{"n":4}`}}}
		requests := p.mustPlay(p.says(run(`{"n":1}`)), p.says(parallel), tooLong, p.says(finish))

		before, after := requests[2], requests[3]
		wantIn(t, after.Messages[1].Text, theTask, `run {"n":1}`)
		if len(after.Raw) > len(before.Raw)*2/3 || len(after.Messages) != 6 || after.Last().Role != "tool" {
			t.Errorf("%d bytes became %d, in %d messages", len(before.Raw), len(after.Raw), len(after.Messages))
		}
		// Only Anthropic binds reasoning to the messages before it. The others need it back.
		if kept := strings.Contains(string(after.Raw), secretThought); kept != (p.api != "anthropic") {
			t.Errorf("reasoning kept: %v", kept)
		}
	})
}

func TestEndlessOverflowShrinksEachTimeThenStops(t *testing.T) {
	for _, c := range []struct{ task, output, requests int }{{0, 0, 2}, {0, 30_000, 6}, {100_000, 0, 6}, {40_000, 8000, 5}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			eachDialect(t, func(t *testing.T, p *provider) {
				p.options.Prompt += strings.Repeat("t", c.task)
				p.output += strings.Repeat("o", c.output)
				_ = wantError[*task.Problem](t, p.play(p.says(run("{}")), tooLong), "context window", "8192 tokens")
				requests := p.requests()
				if len(requests) < c.requests || len(requests) > 6 {
					t.Errorf("%d requests were made", len(requests))
				}
				for i := 2; i < len(requests); i++ {
					wantIn(t, requests[i].Text(), theTask)
					if before, after := len(requests[i-1].Raw), len(requests[i].Raw); after >= before {
						t.Errorf("request %d has %d bytes, after %d", i, after, before)
					}
				}
			})
		})
	}
}

func TestEmptyReplyIsRetriedAndNotStored(t *testing.T) {
	eachDialect(t, func(t *testing.T, p *provider) {
		_ = wantError[*task.Problem](t, p.play(p.says(reply{reasoning: true})), "4 times", "no text and no tool call")
		requests := p.mustPlay(p.says(finish))
		if string(requests[0].Raw) != string(p.latest().Raw) || p.options.Budget.Usage().Calls != 5 {
			t.Errorf("usage %+v after %s", p.options.Budget.Usage(), p.latest().Raw)
		}
	})
}

func TestBrokenCallsAreAnsweredAndNotRun(t *testing.T) {
	for name, c := range map[string]struct {
		reply reply
		want  string
	}{
		"arguments stop mid-string": {run(`{"command":"ec`), "not one complete JSON object"},
		"arguments are no object":   {run(`["ls"]`), "not one complete JSON object"},
		"output limit":              {reply{truncated: true, calls: []call{{"run", `{"path":"a.go"}`}}}, "smaller edit"},
		"cut-off finish":            {reply{truncated: true, calls: finish.calls}, "cut off"},
	} {
		t.Run(name, func(t *testing.T) {
			eachDialect(t, func(t *testing.T, p *provider) {
				p.mustPlay(p.says(c.reply), p.says(finish))
				wantIn(t, p.latest().Last().Text, c.want)
				if len(p.ran) > 0 {
					t.Errorf("ran %q", p.ran)
				}
			})
		})
	}
}

func TestFailureInsideSuccessIsNeverAnAnswer(t *testing.T) {
	eachDialect(t, func(t *testing.T, p *provider) {
		events := p.events(finish)
		unfinished := stream(events[:len(events)-2]...)
		for name, body := range map[string]string{
			"error object":        `{"error":{"message":"upstream failed","code":502}}`,
			"error string":        `{"error":"upstream failed"}`,
			"no choices":          `{"choices":[]}`,
			"nothing":             "",
			"web page":            "<html>Sign in</html>\n",
			"cut-off JSON":        p.whole(finish)[:40],
			"cut-off stream":      unfinished,
			"cut-off event":       unfinished + `data: {"type":"mess`,
			"error in mid-stream": unfinished + stream(p.failure("server_error", "upstream failed")),
		} {
			_, err := p.complete(sends(http.StatusOK, body))
			if failure, ok := errors.AsType[*llm.Error](err); !ok || failure.Action != llm.Retry {
				t.Errorf("%s: got %#v", name, err)
			} else if strings.Contains(body, "upstream failed") {
				wantIn(t, err.Error(), "upstream failed")
			}
		}
		p.mustPlay(sends(http.StatusOK, `{"choices":[]}`), p.says(run("{}")), p.says(finish))
		if len(p.ran) != 1 {
			t.Errorf("ran %q", p.ran)
		}
	})
}

func TestErrorsInMidStreamAreClassifiedToo(t *testing.T) {
	eachDialect(t, func(t *testing.T, p *provider) {
		for kind, want := range map[string]llm.Action{
			"insufficient_quota": llm.Stop, "context_length_exceeded": llm.Shrink, "overloaded_error": llm.Retry, "invalid_request_error": llm.Stop,
		} {
			_, err := p.complete(sends(http.StatusOK, stream(p.failure(kind, "It went wrong."))))
			if got := wantError[*llm.Error](t, err, "It went wrong.").Action; got != want {
				t.Errorf("%s: got action %d, want %d", kind, got, want)
			}
		}
	})
}

func TestRefusalEndsTheTurn(t *testing.T) {
	eachDialect(t, func(t *testing.T, p *provider) {
		_ = wantError[*task.Problem](t, p.play(p.says(reply{refused: true})), "declined")
		if usage := p.options.Budget.Usage(); usage.Calls != 1 || usage.InputTokens != 1000 {
			t.Errorf("usage %+v", usage)
		}
	})
}

func TestStalledReplyHitsADeadline(t *testing.T) {
	stall := func(keepAlive string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = io.WriteString(w, keepAlive)
				w.(http.Flusher).Flush()
				time.Sleep(10 * time.Millisecond)
			}
		}
	}
	eachDialect(t, func(t *testing.T, p *provider) {
		llm.SetDeadlines(p.options.Model, 500*time.Millisecond, time.Hour)
		_, silent := p.complete(stall(""))
		llm.SetDeadlines(p.options.Model, time.Hour, 500*time.Millisecond)
		_, endless := p.complete(stall(": waiting\n\n"))
		if wantError[*llm.Error](t, silent, "sent nothing").Action != llm.Retry || wantError[*llm.Error](t, endless, "took over").Action != llm.Retry {
			t.Error("a deadline is not retried")
		}

		p.restart(config.Limits{TurnTimeout: 500 * time.Millisecond})
		_ = wantError[*loop.LimitError](t, p.play(stall("")), "time limit")
	})
}

func TestFewParametersAreSentAndRefusedOnesAreChanged(t *testing.T) {
	for _, c := range []struct{ part, message string }{
		{`"max_tokens":32000`, "max_tokens: 32000 > 8192, which is the most that this model allows"},
		{`"stream_options"`, "Unknown field: stream_options"},
		{`"cache_control"`, "cache_control: Extra inputs are not permitted"},
		{`"prompt_cache_key"`, "Unknown parameter: 'prompt_cache_key'"},
		{`encrypted_content`, "Encrypted content is not supported with this model."},
		{`image/png`, "This model does not support image input."},
	} {
		t.Run(c.part, func(t *testing.T) {
			eachDialect(t, func(t *testing.T, p *provider) {
				p.options.Images = []task.Image{{MediaType: "image/png", Data: []byte("picture")}}
				working, finishing := p.refusing(c.part, c.message, p.says(run("{}"))), p.refusing(c.part, c.message, p.says(finish))
				requests := p.mustPlay(working, working, finishing)
				if len(requests) != 3 {
					t.Errorf("%d requests were made", len(requests))
				}
				for _, name := range []string{"temperature", "top_p", "tool_choice", "max_completion_tokens", "max_output_tokens"} {
					wantNotIn(t, requests[0].Raw, name)
				}
				if p.api != "anthropic" {
					wantNotIn(t, requests[0].Raw, "max_tokens")
				}
			})
		})
	}
}

func TestAlternatingModelIsWarnedThenStopped(t *testing.T) {
	eachDialect(t, func(t *testing.T, p *provider) {
		err := p.play(func(w http.ResponseWriter, r *http.Request) {
			p.says(run(fmt.Sprintf(`{"n":%d}`, len(p.requests())%2)))(w, r)
		})
		requests := p.requests()
		if !errors.Is(err, loop.ErrStuck) || len(requests) != 12 {
			t.Fatalf("got %v after %d requests", err, len(requests))
		}
		wantNotIn(t, requests[3].Text(), "Warning")
		wantIn(t, requests[4].Last().Text, "ok", "Warning")
	})
}

func TestCapsStopABusyModel(t *testing.T) {
	for limit, limits := range map[string]config.Limits{"step": {MaxSteps: 3}, "tokens": {MaxTurnTokens: 3000}} {
		t.Run(limit, func(t *testing.T) {
			eachDialect(t, func(t *testing.T, p *provider) {
				// The second round finds the cap already reached, in the journal.
				for range 2 {
					p.restart(limits)
					err := p.play(p.says(run(`{"n":1}`)), p.says(run(`{"n":2}`)), p.says(run(`{"n":3}`)))
					if got := wantError[*loop.LimitError](t, err, "AGENTFIX_MAX_").Limit; got != limit || len(p.requests()) != 3 || len(p.ran) != 3 {
						t.Errorf("the %s cap, after %d requests and calls %q", got, len(p.requests()), p.ran)
					}
				}
			})
		})
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	eachDialect(t, func(t *testing.T, p *provider) {
		start := time.Now()
		p.mustPlay(fails(http.StatusTooManyRequests, "Slow down.", "Retry-After", "1"), p.says(finish))
		if waited := time.Since(start); waited < time.Second {
			t.Errorf("waited %s", waited)
		}
	})
}

func TestRetriesAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		answer   http.HandlerFunc
		requests int
		want     string
	}{
		"fault":     {fails(http.StatusInternalServerError, "Oops.", "Retry-After-Ms", "1"), 41, "HTTP 500: Oops."},
		"long wait": {fails(http.StatusTooManyRequests, "Slow down.", "Retry-After", "86400"), 1, "wait of 24h"},
		"billing":   {sends(http.StatusTooManyRequests, `{"error":{"message":"Quota.","type":"insufficient_quota"}}`), 1, "Add credit"},
		"wrong key": {fails(http.StatusUnauthorized, "Incorrect key: "+theKey), 1, "API key"},
		"redirect":  {sends(http.StatusTemporaryRedirect, "", "Location", "/elsewhere"), 1, "base URL"},
	} {
		t.Run(name, func(t *testing.T) {
			eachDialect(t, func(t *testing.T, p *provider) {
				wantNotIn(t, wantError[*task.Problem](t, p.play(c.answer), c.want).Error(), theKey)
				if got := len(p.requests()); got != c.requests {
					t.Errorf("%d requests were made, want %d", got, c.requests)
				}
			})
		})
	}
}

func TestEnvironmentIsIgnored(t *testing.T) {
	for _, name := range []string{"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "OPENAI_API_KEY", "OPENAI_ORG_ID"} {
		t.Setenv(name, "from-the-environment")
	}
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: from-the-environment")
	for _, d := range dialects {
		p := newProvider(t, d)
		header := fmt.Sprint(p.mustPlay(p.says(finish))[0].Header)
		wantIn(t, header, theKey)
		wantNotIn(t, header, "from-the-environment")
	}
}
