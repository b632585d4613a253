// Package metrics reports a server's work to Prometheus. No metric names a repository.
package metrics

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/agentfix/agentfix/agent/task"
	"github.com/agentfix/agentfix/internal/github"
	"github.com/agentfix/agentfix/internal/store"
)

const scrapeTimeout = 5 * time.Second

// Metrics counts what this process does, and reads the queue that all processes share.
type Metrics struct {
	registry *prometheus.Registry
	turns    *prometheus.CounterVec
	phases   *prometheus.HistogramVec
	spend    prometheus.Counter
	tokens   *prometheus.CounterVec
}

// New returns the metrics of a server with this database and App.
func New(db *store.Store, app *github.App) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), gauges{db, app})
	create := promauto.With(registry)
	return &Metrics{
		registry: registry,
		turns:    create.NewCounterVec(prometheus.CounterOpts{Name: "agentfix_turns_total", Help: "Turns ended, by outcome."}, []string{"outcome"}),
		phases: create.NewHistogramVec(prometheus.HistogramOpts{
			Name: "agentfix_phase_seconds", Help: "Time spent in each phase of a turn.", Buckets: prometheus.ExponentialBuckets(0.05, 3, 11),
		}, []string{"phase"}),
		spend:  create.NewCounter(prometheus.CounterOpts{Name: "agentfix_spend_usd_total", Help: "Cost of the model calls whose price is known."}),
		tokens: create.NewCounterVec(prometheus.CounterOpts{Name: "agentfix_tokens_total", Help: "Model tokens, by kind."}, []string{"kind"}),
	}
}

// Handler serves the metrics to anyone who reaches it.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// TurnEnded counts an outcome.
func (m *Metrics) TurnEnded(outcome task.Outcome) { m.turns.WithLabelValues(string(outcome)).Inc() }

// PhaseEnded records how long a phase took.
func (m *Metrics) PhaseEnded(phase string, took time.Duration) {
	m.phases.WithLabelValues(phase).Observe(took.Seconds())
}

// ModelCalled counts what a call used.
func (m *Metrics) ModelCalled(used task.Usage) {
	m.spend.Add(max(used.CostUSD, 0))
	for kind, n := range map[string]int64{
		"input": used.InputTokens, "cached": used.CachedTokens, "output": used.OutputTokens, "unpriced": used.UnpricedTokens,
	} {
		m.tokens.WithLabelValues(kind).Add(float64(max(n, 0)))
	}
}

var (
	queueDepth = prometheus.NewDesc("agentfix_queue_depth", "Requests to admit, and turns queued or under way.", []string{"queue"}, nil)
	queueAge   = prometheus.NewDesc("agentfix_queue_age_seconds", "How long the oldest request or turn that is due has waited for a worker.", nil, nil)
	rateLimit  = prometheus.NewDesc("agentfix_github_rate_limit_remaining", "Requests left of GitHub's hourly limit.", []string{"installation"}, nil)
)

// gauges are read at each scrape.
type gauges struct {
	db  *store.Store
	app *github.App
}

func (gauges) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- queueDepth
	descriptions <- queueAge
	descriptions <- rateLimit
}

func (g gauges) Collect(metrics chan<- prometheus.Metric) {
	for id, left := range g.app.RequestsLeft() {
		metrics <- prometheus.MustNewConstMetric(rateLimit, prometheus.GaugeValue, float64(left), strconv.FormatInt(id, 10))
	}
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	backlog, err := g.db.Backlog(ctx)
	if err != nil {
		metrics <- prometheus.NewInvalidMetric(queueDepth, err)
		return
	}
	metrics <- prometheus.MustNewConstMetric(queueDepth, prometheus.GaugeValue, float64(backlog.Requests), string(store.Requests))
	metrics <- prometheus.MustNewConstMetric(queueDepth, prometheus.GaugeValue, float64(backlog.Turns), string(store.Turns))
	metrics <- prometheus.MustNewConstMetric(queueAge, prometheus.GaugeValue, backlog.Age.Seconds())
}
