package bot

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"
)

const (
	// maxDelivery holds a comment and an issue of a megabyte each, with room to spare.
	maxDelivery = 5 << 20
	// deliveryWait is how long Gitea waits for an answer.
	deliveryWait = 5 * time.Second
)

func (s *Server) routes() http.Handler {
	e := echo.New()
	e.POST("/webhook", func(c echo.Context) error {
		status, text := s.receive(c.Response(), c.Request())
		if status >= http.StatusBadRequest {
			s.options.Log.Warn("refused a delivery", "status", status, "cause", text, "from", c.Request().RemoteAddr)
		}
		s.metrics.delivered(status)
		return c.String(status, text+"\n")
	})
	e.Match([]string{http.MethodGet, http.MethodHead}, "/healthz", s.health)
	e.GET("/metrics", echo.WrapHandler(s.metrics.handler()))
	return e
}

// receive stores a delivery's jobs. Gitea shows the answer under the webhook's recent deliveries.
func (s *Server) receive(w http.ResponseWriter, request *http.Request) (status int, text string) {
	const tooLarge = "the body is over 5 MiB"
	if request.ContentLength > maxDelivery {
		return http.StatusRequestEntityTooLarge, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, request.Body, maxDelivery))
	_, large := errors.AsType[*http.MaxBytesError](err)
	name := request.Header.Get("X-Gitea-Event")
	switch {
	case large:
		return http.StatusRequestEntityTooLarge, tooLarge
	case err != nil:
		return http.StatusBadRequest, "the body was cut short"
	case s.options.Secret == "":
		return http.StatusUnauthorized, "qabot has no QABOT_WEBHOOK_SECRET, so it rejects all deliveries"
	case !signed(body, request.Header.Get("X-Gitea-Signature"), s.options.Secret):
		return http.StatusUnauthorized, "the signature is wrong; give the webhook qabot's secret, and the content type application/json"
	case !knownEvent(name):
		return http.StatusOK, "ignored: qabot does not act on this event"
	}
	e, err := parseEvent(name, body)
	if err != nil {
		return http.StatusBadRequest, err.Error()
	}
	return s.dispatch(e)
}

func signed(body []byte, signature, secret string) bool {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	given, err := hex.DecodeString(signature)
	return err == nil && hmac.Equal(given, mac.Sum(nil))
}

func (s *Server) dispatch(e event) (status int, text string) {
	var taken, failed bool
	for _, r := range s.repos {
		j, wanted := e.jobFor(r.known())
		if !wanted || (j.Kind == branchJob && !r.watches(j.Ref)) || (j.Kind == tagJob && !r.mayBeRelease(j.Ref)) {
			continue
		}
		var err error
		if j.Kind == pullJob {
			err = r.learn(e.noteWriter)
		}
		if err = cmp.Or(r.add(j), err); err != nil {
			r.log.Error("a job could not be stored", "job", j.key(), "cause", err)
		}
		taken, failed = true, failed || err != nil
	}
	switch {
	case failed:
		return http.StatusInternalServerError, "the job could not be stored; see qabot's log"
	case taken:
		return http.StatusAccepted, "stored"
	}
	return http.StatusOK, "ignored: there is nothing to do in the repositories that qabot serves"
}

// health is 200 while the server takes deliveries, since a restart would not fix a repository in trouble.
func (s *Server) health(c echo.Context) error {
	type repoHealth struct {
		Repo  string `json:"repo"`
		OK    bool   `json:"ok"`
		Queue int    `json:"queue"`
	}
	report := struct {
		Status string       `json:"status"`
		Repos  []repoHealth `json:"repos"`
	}{Status: "ok"}
	for _, r := range s.repos {
		health := repoHealth{r.label, !r.scheduler.troubled(), r.queue.depth()}
		if report.Repos = append(report.Repos, health); !health.OK {
			report.Status = "degraded"
		}
	}
	return c.JSON(http.StatusOK, report)
}
