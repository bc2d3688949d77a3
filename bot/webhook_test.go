package bot

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"qabot/internal/forge"
	"qabot/internal/qa"
	"qabot/internal/tooltest"
)

const repoJSON = `"repository":{"id":7,"full_name":"Acme/QA","default_branch":"main","permissions":{"push":true}}`

func commentDelivery(id int, action, body string) delivery {
	return delivery{commentEvent, fmt.Sprintf(`{"action":%q,%s,"sender":{"id":2},"issue":{"number":1},`+
		`"comment":{"id":%d,"user":{"id":2},"body":%q}}`, action, repoJSON, id, body)}
}

func pushDelivery(branch string, commit int) delivery {
	return delivery{pushEvent, fmt.Sprintf(`{%s,"ref":"refs/heads/%s","after":"%040d"}`, repoJSON, branch, commit)}
}

func idleOptions(data string) Options {
	return Options{
		Data: data, Repos: []string{"acme/qa"}, Secret: secret,
		Gitea: forge.Options{URL: "http://gitea.invalid", Token: "unused"}, Log: slog.New(slog.DiscardHandler),
	}
}

// idle is a server that takes deliveries and does no work.
func idle(t *testing.T, options Options) *Server {
	t.Helper()
	server, err := Open(options)
	must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func deliver(server *Server, event string, body io.Reader, signature string) int {
	request := httptest.NewRequest(http.MethodPost, "/webhook", body)
	request.Header.Set("X-Gitea-Event", event)
	request.Header.Set("X-Gitea-Signature", signature)
	answer := httptest.NewRecorder()
	server.routes().ServeHTTP(answer, request)
	return answer.Code
}

func deliverSigned(server *Server, d delivery) int {
	return deliver(server, d.event, strings.NewReader(d.body), sign(d.body, secret))
}

func TestBadDeliveriesStoreNothing(t *testing.T) {
	t.Parallel()
	server := idle(t, idleOptions(t.TempDir()))
	good := commentDelivery(1, "created", "/qa help")
	for _, signature := range []string{"", "zz", sign(good.body, "another"), sign(good.body+" ", secret)} {
		equal(t, "signed "+signature, deliver(server, good.event, strings.NewReader(good.body), signature), http.StatusUnauthorized)
	}
	huge := good.body + strings.Repeat(" ", maxDelivery)
	equal(t, "with no length", deliver(server, good.event, io.MultiReader(strings.NewReader(huge)), sign(huge, secret)), http.StatusRequestEntityTooLarge)
	for name, c := range map[string]struct {
		delivery
		want int
	}{
		"huge":               {delivery{good.event, huge}, http.StatusRequestEntityTooLarge},
		"cut short":          {delivery{good.event, good.body[:40]}, http.StatusBadRequest},
		"empty":              {delivery{good.event, ""}, http.StatusBadRequest},
		"null":               {delivery{pushEvent, "null"}, http.StatusBadRequest},
		"another event's":    {delivery{pullEvent, good.body}, http.StatusBadRequest},
		"unknown event":      {delivery{"release", "{}"}, http.StatusOK},
		"the records' push":  {pushDelivery("qabot-records", 1), http.StatusOK},
		"another repository": {delivery{good.event, strings.Replace(good.body, "Acme/QA", "acme/other", 1)}, http.StatusOK},
	} {
		equal(t, name, deliverSigned(server, c.delivery), c.want)
	}
	equal(t, "jobs", server.repos[0].queue.depth(), 0)

	open := idleOptions(t.TempDir())
	open.Secret = ""
	equal(t, "with no secret", deliver(idle(t, open), good.event, strings.NewReader(good.body), sign(good.body, "")), http.StatusUnauthorized)
}

func TestABurstLosesNoCommandAndMergesPushes(t *testing.T) {
	tooltest.Slow(t)
	t.Parallel()
	const commands, senders = 1000, 20
	options := idleOptions(t.TempDir())
	server := idle(t, options)
	var burst sync.WaitGroup
	for sender := range senders {
		burst.Go(func() {
			deliveries := []delivery{pushDelivery("main", sender), commentDelivery(1, "created", "/qa help")}
			for id := sender + 1; id <= commands; id += senders {
				deliveries = append(deliveries, commentDelivery(id, "created", "/qa help"))
			}
			for _, d := range deliveries {
				if status := deliverSigned(server, d); status != http.StatusAccepted {
					t.Errorf("the status is %d", status)
				}
			}
		})
	}
	burst.Wait()
	must(t, server.Close())
	equal(t, "jobs after a restart", idle(t, options).repos[0].queue.depth(), commands+1)
}

func TestAJobThatCannotBeStoredIsNotAccepted(t *testing.T) {
	t.Parallel()
	server := idle(t, idleOptions(t.TempDir()))
	jobs := server.repos[0].queue.dir
	must(t, errors.Join(os.Remove(jobs), os.WriteFile(jobs, nil, 0o600)))
	equal(t, "the status", deliverSigned(server, pushDelivery("main", 1)), http.StatusInternalServerError)
}

func TestAPushDuringItsJobKeepsTheJob(t *testing.T) {
	t.Parallel()
	server := idle(t, idleOptions(t.TempDir()))
	q := server.repos[0].queue
	deliverSigned(server, pushDelivery("main", 1))
	running := q.list()[0]
	deliverSigned(server, pushDelivery("main", 2))
	must(t, q.finish(running))
	equal(t, "jobs", q.depth(), 1)
	must(t, q.finish(q.list()[0]))
	left, err := os.ReadDir(q.dir)
	must(t, err)
	equal(t, "jobs and files", q.depth()+len(left), 0)
}

func TestStoredJobsAreReadByTheirFormat(t *testing.T) {
	t.Parallel()
	options := idleOptions(t.TempDir())
	jobs := filepath.Join(options.Data, "repos", "acme", "qa", "jobs")
	must(t, os.MkdirAll(jobs, 0o700))
	write := func(name, text string) { must(t, os.WriteFile(filepath.Join(jobs, name), []byte(text), 0o600)) }
	write("command-7-12.json", `{"format":1,"kind":"command","received":"2026-01-02T03:04:05Z","issue":3,"comment":`+
		`{"id":12,"repo":7,"author":{"id":2,"login":"maintainer"},"may_push":true,"body":"/qa help","created":"2026-01-02T03:04:05Z"}}`)
	write("push.json", `{"format":1,"ki`)
	server := idle(t, options)
	requests := delivered(server.repos[0].queue.list(), state{Tracker: place{ID: 7}})
	equal(t, "jobs", server.repos[0].queue.depth(), 1)
	equal(t, "the command", fmt.Sprint(requests[0].Body, requests[0].MayPush), "/qa helptrue")
	_, err := os.Stat(filepath.Join(jobs, "push.json.damaged"))
	must(t, err)

	_, err = Open(options)
	contains(t, fmt.Sprint(err), `another "qabot serve"`)
	must(t, server.Close())
	write("push.json", `{"format":2,"kind":{}}`)
	_, err = Open(options)
	_, refused := errors.AsType[*qa.InputError](err)
	equal(t, fmt.Sprint("a newer format is refused: ", err), refused, true)
}

func TestEventsBecomeJobs(t *testing.T) {
	t.Parallel()
	here, there, me := place{7, "acme/renamed"}, place{8, "Acme/QA"}, qa.User{ID: 9, Login: "qabot"}
	together, tracker, code := state{Code: here, Tracker: here, Me: me}, state{Code: there, Tracker: here, Me: me}, state{Code: here, Tracker: there, Me: me}
	asked := commentDelivery(5, "created", "@qabot rerun")
	onPull := delivery{commentEvent, `{"is_pull":true,` + asked.body[1:]}
	for name, c := range map[string]struct {
		delivery
		state
		want string
	}{
		"a command":                  {asked, together, "command-7-5"},
		"a question":                 {commentDelivery(5, "created", "/qa status"), together, "question-7-5"},
		"in the tracker":             {asked, tracker, "command-7-5"},
		"on the code's issue":        {asked, code, ""},
		"on the code's pull request": {onPull, code, "command-7-5"},
		"the name alone":             {asked, state{Code: there, Tracker: there}, ""},
		"qabot's own":                {asked, state{Code: here, Tracker: here, Me: qa.User{ID: 2, Login: "qabot"}}, ""},
		"talk":                       {commentDelivery(5, "created", "`/qa help`"), together, "mirror"},
		"an edit":                    {commentDelivery(5, "edited", "/qa help"), together, "mirror"},
		"a deletion":                 {commentDelivery(5, "deleted", "/qa help"), together, "mirror-1"},
		"a push":                     {pushDelivery("main", 1), code, "push"},
		"a push to the tracker":      {pushDelivery("main", 1), tracker, ""},
	} {
		e, err := parseEvent(c.event, []byte(c.body))
		must(t, err)
		got := ""
		if j, wanted := e.jobFor(c.state); wanted {
			got = j.key()
		}
		equal(t, name, got, c.want)
	}
}

func FuzzEvent(f *testing.F) {
	for _, d := range []delivery{commentDelivery(1, "created", "/qa help"), pushDelivery("main", 1),
		{pullEvent, `{"action":"opened",` + repoJSON + `,"pull_request":{"number":3,"head":{"sha":"../x"}}}`}} {
		f.Add(d.event, d.body)
	}
	f.Fuzz(func(t *testing.T, name, body string) {
		e, err := parseEvent(name, []byte(body))
		j, wanted := e.jobFor(state{Code: place{ID: 7}, Tracker: place{ID: 7}})
		if err != nil || !wanted {
			return
		}
		equal(t, "the key is a file's name", filepath.Base(j.key()), j.key())
		var again job
		if data, err := json.Marshal(j); err == nil { // a year past 9999 has no JSON, and is answered with 500
			must(t, json.Unmarshal(data, &again))
			equal(t, "the stored job's key", again.key(), j.key())
		}
	})
}
