package salesforce

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

// MaxCollection is the most records in one call of sObject Collections.
const MaxCollection = 200

type saveResult struct {
	Success bool `json:"success"`
	Errors  []struct {
		Code    string   `json:"statusCode"`
		Message string   `json:"message"`
		Fields  []string `json:"fields"`
	} `json:"errors"`
}

// SaveRecords updates JSON records by Id or, given an external id, upserts them by it. The call may be repeated.
// It returns why each record was rejected, as CODE:message:fields, or "" for one that was saved.
func (c *Client) SaveRecords(ctx context.Context, object, externalID string, records [][]byte) ([]string, error) {
	path := "composite/sobjects"
	if externalID != "" {
		path += "/" + object + "/" + externalID
	}
	body := fmt.Appendf(nil, `{"allOrNone":false,"records":[%s]}`, bytes.Join(records, []byte(",")))
	return c.collection(ctx, request{method: http.MethodPatch, path: path, body: body}, len(records))
}

// DeleteRecords moves records to the recycle bin, and answers as SaveRecords does.
func (c *Client) DeleteRecords(ctx context.Context, ids []string) ([]string, error) {
	path := "composite/sobjects?allOrNone=false&ids=" + url.QueryEscape(strings.Join(ids, ","))
	return c.collection(ctx, request{method: http.MethodDelete, path: path}, len(ids))
}

func (c *Client) collection(ctx context.Context, r request, records int) ([]string, error) {
	var results []saveResult
	r.mayRepeat, r.consume = true, func(_ http.Header, body io.Reader) error { return readJSON(body, maxResponse, &results) }
	if err := c.do(ctx, r); err != nil {
		return nil, err
	}
	if len(results) != records {
		return nil, fmt.Errorf("the org answered for %d of %d records", len(results), records)
	}
	reasons := make([]string, records)
	for i, result := range results {
		var causes []string
		for _, e := range result.Errors {
			causes = append(causes, e.Code+":"+e.Message+":"+strings.Join(e.Fields, " "))
		}
		if !result.Success && causes == nil {
			causes = []string{"UNKNOWN:Salesforce gave no reason"}
		}
		if !result.Success {
			reasons[i] = strings.Join(causes, "; ")
		}
	}
	return reasons, nil
}

// Pause waits before a caller's own retry, twice as long for each that came before.
func (c *Client) Pause(ctx context.Context, retries int) error {
	return sleep(ctx, c.opts.RetryDelay<<retries)
}
