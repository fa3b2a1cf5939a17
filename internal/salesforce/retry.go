package salesforce

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	maxRetries  = 6
	maxRelogins = 5
)

// A transportError is an exchange that broke, stalled or came back incomplete.
type transportError struct{ error }

func (e transportError) Unwrap() error { return e.error }

// A finalError has had its retries.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// retry calls try until it succeeds or fails for good.
// Unless mayRepeat is set, it tries again only when Salesforce cannot have acted on the request.
func (c *Client) retry(ctx context.Context, mayRepeat bool, try func() error) error {
	delays := backoff.ExponentialBackOff{InitialInterval: c.opts.RetryDelay, RandomizationFactor: 0.25, Multiplier: 2, MaxInterval: time.Minute}
	for retries, relogins := 0, 0; ; {
		err := try()
		_, final := errors.AsType[finalError](err)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case final:
			return err
		case sessionExpired(err) && relogins < maxRelogins:
			relogins++
			continue
		case !passing(err) || !mayRepeat && !turnedAway(err):
			return err
		case retries == maxRetries:
			return fmt.Errorf("%w (tried %d times)", err, retries+1)
		}
		retries++
		delay := delays.NextBackOff()
		c.opts.Log.Warn("retrying a Salesforce request", "in", delay.Round(time.Millisecond), "cause", err.Error())
		if err := sleep(ctx, delay); err != nil {
			return err
		}
	}
}

func sessionExpired(err error) bool {
	return hasStatus(err, http.StatusUnauthorized) && !mentions(err, "not valid for use with the rest api")
}

// passing reports whether the same request may well succeed a little later.
func passing(err error) bool {
	if _, ok := errors.AsType[transportError](err); ok {
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		dns, ok := errors.AsType[*net.DNSError](err)
		return !untrusted && (!ok || !dns.IsNotFound)
	}
	if IsTimeout(err) || Unreadable(err) {
		return false
	}
	return hasStatus(err, 406, 408, 420, 429, 500, 502, 503, 504) || tooManyAtOnce(err) || IsCode(err, "SERVER_UNAVAILABLE")
}

// turnedAway reports whether a request certainly had no effect.
func turnedAway(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "dial"
	}
	return hasStatus(err, http.StatusTooManyRequests) || tooManyAtOnce(err)
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
