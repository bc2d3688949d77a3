package bot

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"qabot/internal/forge"
	"qabot/internal/qa"
)

// metrics is what GET /metrics shows.
type metrics struct {
	registry    *prometheus.Registry
	giteaErrors prometheus.Counter
	deliveries  *prometheus.CounterVec
	tasks       *prometheus.CounterVec
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	with := promauto.With(registry)
	return &metrics{
		registry:    registry,
		giteaErrors: with.NewCounter(prometheus.CounterOpts{Name: "qabot_gitea_errors_total", Help: "Requests to Gitea's API that failed."}),
		deliveries: with.NewCounterVec(prometheus.CounterOpts{
			Name: "qabot_deliveries_total", Help: "Webhook deliveries, by the status that answered them."}, []string{"code"}),
		tasks: with.NewCounterVec(prometheus.CounterOpts{
			Name: "qabot_tasks_total", Help: "Cycles and pull request checks; one that failed is tried again."}, []string{"repo", "result"}),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{DisableCompression: true})
}

func (m *metrics) giteaFailed(*forge.Error) { m.giteaErrors.Inc() }

func (m *metrics) delivered(status int) { m.deliveries.WithLabelValues(strconv.Itoa(status)).Inc() }

// watch adds the gauges that are read from each repository when they are asked for.
func (m *metrics) watch(repos []*repository) {
	for _, r := range repos {
		gauge := func(name, help string, labels prometheus.Labels, read func() float64) {
			labels["repo"] = r.label
			m.registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, read))
		}
		gauge("qabot_queue_depth", "Jobs that wait or run.", prometheus.Labels{}, func() float64 { return float64(r.queue.depth()) })
		gauge("qabot_repo_ok", "0 while a task waits to be tried again.", prometheus.Labels{}, func() float64 { return oneIf(!r.scheduler.troubled()) })
		gauge("qabot_last_heartbeat_timestamp_seconds", "When the last scheduled heartbeat ended; 0 before the first.", prometheus.Labels{},
			func() float64 { return float64(max(r.known().Last.Time.Unix(), 0)) })
		for _, state := range []qa.RunState{qa.RunDone, qa.RunEscalated, qa.RunBlocked, qa.RunAborted} {
			gauge("qabot_last_heartbeat_state", "1 for the state in which the last scheduled heartbeat ended.", prometheus.Labels{"state": string(state)},
				func() float64 { return oneIf(r.known().Last.State == state) })
		}
		for _, verdict := range []qa.Verdict{qa.Pass, qa.Fail, qa.Flaky, qa.Blocked, qa.Skipped, qa.NotRun} {
			gauge("qabot_last_heartbeat_cases", "Cases by their verdict in the last scheduled heartbeat.", prometheus.Labels{"verdict": string(verdict)},
				func() float64 { return float64(r.known().Last.Verdicts[verdict]) })
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
