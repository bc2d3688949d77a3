package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"

	"qabot/internal/qa"
	"qabot/templates"
)

const dialWait = 15 * time.Second

// Server says how to reach Temporal.
type Server struct {
	// Address is [tls://]HOST:PORT[/NAMESPACE]. Off loopback TLS is used, asked for or not.
	Address string
	APIKey  string
	// CertFile holds a client certificate and its key, as PEM.
	CertFile string
}

// Check refuses settings that cannot work.
func (s Server) Check() error {
	_, err := s.options()
	return err
}

func (s Server) options() (client.Options, error) {
	rest, secure := strings.CutPrefix(strings.TrimSpace(s.Address), "tls://")
	hostPort, namespace, _ := strings.Cut(rest, "/")
	options := client.Options{HostPort: hostPort, Namespace: cmp.Or(namespace, client.DefaultNamespace)}
	host, port, _ := net.SplitHostPort(hostPort)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" ||
		strings.ContainsAny(rest, "@ ") || strings.Contains(namespace, "/") {
		return options, &qa.InputError{File: "QABOT_TEMPORAL",
			Cause: "not an address; write it like temporal.example.com:7233, or HOST:PORT/NAMESPACE"}
	}
	if s.APIKey != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(s.APIKey)
	}
	if !secure && s.CertFile == "" && (host == "localhost" || net.ParseIP(host).IsLoopback()) {
		options.ConnectionOptions.TLSDisabled = true
		return options, nil
	}
	options.ConnectionOptions.TLS = &tls.Config{MinVersion: tls.VersionTLS12}
	if s.CertFile != "" {
		certificate, err := tls.LoadX509KeyPair(s.CertFile, s.CertFile)
		if err != nil {
			return options, &qa.InputError{File: "QABOT_TEMPORAL_CERT_FILE",
				Cause: fmt.Sprintf("%v; name one PEM file that holds the certificate and its key", err)}
		}
		options.ConnectionOptions.TLS.Certificates = []tls.Certificate{certificate}
	}
	return options, nil
}

func (s Server) dial(ctx context.Context, logger *slog.Logger) (client.Client, error) {
	options, err := s.options()
	if err != nil {
		return nil, err
	}
	options.Logger = log.NewStructuredLogger(logger)
	// Parts are the only large payloads. They are zipped already, and their size is no news.
	options.ConnectionOptions.GrpcCompression = &client.GrpcCompressionNone{}
	options.PayloadLimits.PayloadSizeWarning = 3 * partSize / 2
	ctx, cancel := context.WithTimeout(ctx, dialWait)
	defer cancel()
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, templates.Finding("temporal_unreachable", templates.Values{"Address": options.HostPort, "Err": err})
	}
	if _, err := c.WorkflowService().DescribeNamespace(ctx, &workflowservice.DescribeNamespaceRequest{Namespace: options.Namespace}); err != nil {
		c.Close()
		return nil, templates.Finding("temporal_namespace", templates.Values{"Namespace": options.Namespace, "Err": err})
	}
	return c, nil
}
