package salesforce

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxPath leaves room for headers within Salesforce's 16,384 bytes. A longer query travels in a composite's body.
const maxPath = 12000

type subrequest struct {
	Method      string `json:"method"`
	URL         string `json:"url"`
	ReferenceID string `json:"referenceId"`
}

type subresponse struct {
	Body        jsontext.Value `json:"body"`
	Status      int            `json:"httpStatusCode"`
	ReferenceID string         `json:"referenceId"`
}

// send finishes every part of a batch. A retry carries only the parts that still need one.
func (q *coalescer) send(batch []*part) {
	if len(batch) == 0 {
		return
	}
	ctx, cancel := whileWanted(batch)
	defer cancel()
	c := q.client
	err := c.retry(ctx, true, func() error {
		r, err := q.request(&batch)
		if err != nil {
			return err
		}
		for _, p := range batch {
			count(p.ctx)
		}
		return c.attempt(ctx, r)
	})
	// When Salesforce rejects the call as a whole, one part may be to blame, and must not fail the others.
	split := len(batch) > 1 && (hasStatus(err, 400, 404, 413, 414, 431) || IsTimeout(err))
	for _, p := range batch {
		if split {
			q.send([]*part{p})
		} else {
			p.finish(nil, err)
		}
	}
}

// whileWanted returns a context that ends when every caller has given up.
func whileWanted(batch []*part) (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var waiting atomic.Int64
	waiting.Store(int64(len(batch)))
	stops := make([]func() bool, len(batch))
	for i, p := range batch {
		stops[i] = context.AfterFunc(p.ctx, func() {
			if waiting.Add(-1) == 0 {
				cancel()
			}
		})
	}
	return ctx, func() {
		for _, stop := range stops {
			stop()
		}
		cancel()
	}
}

// request builds the call for the pending parts. Consuming its response removes the parts that it finishes.
func (q *coalescer) request(pending *[]*part) (request, error) {
	batch := *pending
	if len(batch) == 1 && len(batch[0].path) <= maxPath {
		return request{path: batch[0].path, consume: func(_ http.Header, body io.Reader) error {
			var value jsontext.Value
			if err := readJSON(body, &value); err != nil {
				return err
			}
			batch[0].finish(value, nil)
			*pending = nil
			return nil
		}}, nil
	}
	subrequests := make([]subrequest, len(batch))
	for i, p := range batch {
		subrequests[i] = subrequest{http.MethodGet, apiRoot + p.path, referenceID(i)}
	}
	body, err := json.Marshal(map[string]any{"allOrNone": false, "compositeRequest": subrequests}, json.Deterministic(true))
	return request{method: http.MethodPost, path: q.endpoint, body: body, consume: func(_ http.Header, body io.Reader) (err error) {
		var reply struct {
			Parts []subresponse `json:"compositeResponse"`
		}
		if err := readJSON(body, &reply); err != nil {
			return err
		}
		*pending, err = q.deliver(batch, reply.Parts)
		return err
	}}, err
}

func referenceID(i int) string { return "r" + strconv.Itoa(i) }

// deliver finishes the parts that have their answer, and returns the others with the reason to try them again.
func (q *coalescer) deliver(batch []*part, answers []subresponse) (again []*part, reason error) {
	byID := make(map[string]subresponse, len(answers))
	for _, a := range answers {
		byID[a.ReferenceID] = a
	}
	for i, p := range batch {
		a, answered := byID[referenceID(i)]
		if answered && a.Status < 300 {
			p.finish(a.Body, nil)
			continue
		}
		var err error = parseError(a.Status, a.Body)
		if !answered || IsCode(err, "PROCESSING_HALTED") {
			err = transportError{errors.New("a part of a composite call was not run")}
		}
		if passing(err) || sessionExpired(err) {
			again, reason = append(again, p), err
		} else {
			p.finish(nil, q.client.noteQuota(err))
		}
	}
	return again, reason
}
