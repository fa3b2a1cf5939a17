package fakeorg

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	oldestVersion = 31
	newestVersion = 68
)

var (
	dataPath         = regexp.MustCompile(`^/services/data/v(\d+)\.0/(.*?)/?$`)
	referencePattern = regexp.MustCompile(`^[A-Za-z0-9]\w*$`)
)

func (o *Org) route(c *call) reply {
	size := len(c.url.RequestURI())
	if size > maxURI {
		return htmlReply(http.StatusRequestURITooLong)
	}
	for name, values := range c.header {
		size += len(name) + len(values[0]) + len(": \r\n")
	}
	if size > maxURI {
		return htmlReply(http.StatusRequestHeaderFieldsTooLarge)
	}
	path := strings.TrimSuffix(c.url.Path, "/")
	if version, ok := strings.CutPrefix(path, "/services/Soap/u/"); ok {
		return o.soapLogin(c, version)
	}
	switch {
	case path == "/services/oauth2/token":
		return o.token(c)
	case path == "/services/data":
		return versions()
	case !o.authorized(c):
		return errorReply(http.StatusUnauthorized, "INVALID_SESSION_ID", "Session expired or invalid")
	case o.settings.QuotaUsed >= o.settings.DailyQuota:
		return quotaExceeded()
	}
	o.settings.QuotaUsed++
	o.stats.APICalls++
	return o.dispatch(c)
}

// dispatch answers a call that has been let in and charged.
func (o *Org) dispatch(c *call) reply {
	match := dataPath.FindStringSubmatch(c.url.Path)
	if match == nil {
		return notFound()
	}
	if version, err := strconv.Atoi(match[1]); err != nil || version > newestVersion {
		return notFound()
	} else if version < oldestVersion {
		return errorReply(http.StatusGone, "UNSUPPORTED_API_VERSION", "The requested API version has been retired")
	}
	c.version = match[1] + ".0"
	steps := strings.Split(match[2], "/")
	var args []string
	// is matches a method and a path, and leaves the steps that stood for a * in args.
	is := func(method, pattern string) bool {
		args = nil
		wanted := strings.Split(pattern, "/")
		if c.method != method || len(wanted) != len(steps) {
			return false
		}
		for i, step := range steps {
			if wanted[i] == "*" {
				args = append(args, step)
			} else if !strings.EqualFold(wanted[i], step) {
				return false
			}
		}
		return true
	}
	onTable := func(handle func(*call, *table) reply) reply {
		if t := o.tables.visible(args[0]); t != nil {
			return handle(c, t)
		}
		return notFound()
	}
	switch {
	case is("GET", "sobjects"):
		return o.describeGlobal(c)
	case is("GET", "sobjects/*/describe"):
		return onTable(o.describeObject)
	case is("GET", "sobjects/*/deleted"):
		return onTable(o.deleted)
	case is("GET", "limits"):
		return o.limits()
	case is("GET", "limits/recordCount"):
		return o.recordCount(c)
	case is("GET", "query"):
		return o.query(c, o.tables, false)
	case is("GET", "queryAll"):
		return o.query(c, o.tables, true)
	case is("GET", "query/*"), is("GET", "queryAll/*"):
		return o.queryMore(c, args[0])
	case is("GET", "tooling/query"):
		return o.toolingQuery(c)
	case is("POST", "composite"):
		return o.composite(c)
	case steps[0] == "jobs" && o.settings.NoBulk:
		return badRequest("FeatureNotEnabled", "Async API not enabled")
	case is("POST", "jobs/query"):
		return o.createQueryJob(c)
	case is("GET", "jobs/query/*"):
		return onJob(c, o.queryJobs[args[0]], o.queryJobStatus)
	case is("PATCH", "jobs/query/*"):
		return onJob(c, o.queryJobs[args[0]], o.abortQueryJob)
	case is("DELETE", "jobs/query/*"):
		return onJob(c, o.queryJobs[args[0]], o.deleteQueryJob)
	case is("GET", "jobs/query/*/results"):
		return onJob(c, o.queryJobs[args[0]], o.queryResults)
	case is("GET", "jobs/query/*/resultPages") && o.settings.ResultPages != NoResultPages:
		return onJob(c, o.queryJobs[args[0]], o.resultPages)
	}
	return notFound()
}

func onJob[J any](c *call, job *J, handle func(*call, *J) reply) reply {
	if job == nil {
		return notFound()
	}
	return handle(c, job)
}

// decode reads a JSON body, refusing unknown keys as Salesforce does.
func (c *call) decode(into any) *apiError {
	if !strings.HasPrefix(c.header.Get("Content-Type"), "application/json") {
		return &apiError{"MediaType of '" + c.header.Get("Content-Type") + "' is not supported by this resource", "UNSUPPORTED_MEDIA_TYPE"}
	}
	decoder := json.NewDecoder(bytes.NewReader(c.body))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	if err := decoder.Decode(into); err != nil {
		return &apiError{err.Error(), "JSON_PARSER_ERROR"}
	}
	return nil
}

func versions() reply {
	var list []object
	for v := oldestVersion; v <= newestVersion; v++ {
		list = append(list, object{
			"label": fmt.Sprintf("%s '%d", []string{"Spring", "Summer", "Winter"}[v%3], (v+13)/3),
			"url":   fmt.Sprintf("/services/data/v%d.0", v), "version": fmt.Sprintf("%d.0", v),
		})
	}
	return jsonReply(http.StatusOK, list)
}

func (o *Org) limits() reply {
	if o.settings.ForbidLimits {
		return errorReply(http.StatusForbidden, "API_DISABLED_FOR_ORG", "limits resource is not enabled")
	}
	limit := func(most, used int) object { return object{"Max": most, "Remaining": most - used} }
	return jsonReply(http.StatusOK, object{
		"DailyApiRequests":              limit(o.settings.DailyQuota, o.settings.QuotaUsed),
		"DailyBulkApiBatches":           limit(15_000, o.stats.IngestJobs),
		"DailyBulkV2QueryJobs":          limit(10_000, o.stats.BulkJobs),
		"DailyBulkV2QueryFileStorageMB": limit(976_562, 0),
	})
}

func (o *Org) recordCount(c *call) reply {
	tables := o.visibleTables()
	if names := c.url.Query().Get("sObjects"); names != "" {
		tables = nil
		for name := range strings.SplitSeq(names, ",") {
			if t := o.tables.visible(name); t != nil {
				tables = append(tables, t)
			}
		}
	}
	counts := []object{}
	for _, t := range tables {
		if kind, _ := t.association(); kind == nil {
			if n := o.count(t, false); n > 0 {
				counts = append(counts, object{"count": n, "name": t.Name})
			}
		}
	}
	return jsonReply(http.StatusOK, object{"sObjects": counts})
}

func (o *Org) deleted(c *call, t *table) reply {
	start, startErr := parseDateTime(c.url.Query().Get("start"))
	end, endErr := parseDateTime(c.url.Query().Get("end"))
	start, end = start.Truncate(time.Minute), end.Truncate(time.Minute)
	earliest := o.now().Add(-retention).Truncate(time.Minute)
	if o.logTrimmed.After(earliest) {
		earliest = o.logTrimmed
	}
	switch {
	case t.NotReplicateable:
		return badRequest("INVALID_TYPE", "sObject type %s is not replicable", t.Name)
	case startErr != nil || endErr != nil:
		return badRequest("INVALID_REPLICATION_DATE", "start and end must be ISO 8601 datetimes")
	case !start.Before(end):
		return badRequest("INVALID_REPLICATION_DATE", "startDate must be at least one minute before endDate")
	case o.now().Sub(start) > 30*day:
		return badRequest("INVALID_REPLICATION_DATE", "startDate cannot be more than 30 days ago")
	case o.settings.RefuseDeleteLogGap && start.Before(earliest):
		return badRequest("INVALID_REPLICATION_DATE", "startDate before org replication enabled date")
	}
	known := o.now().Add(-o.settings.DeleteLogLag)
	records := []object{}
	for _, source := range o.deleteLogsFor(t) {
		for _, entry := range source.deleteLog {
			if !entry.at.Before(start) && !entry.at.Before(earliest) && entry.at.Before(end) && !entry.at.After(known) {
				records = append(records, object{"id": entry.id, "deletedDate": entry.at.Format(restLayout)})
			}
		}
	}
	if len(records) > o.settings.DeleteLogLimit {
		return badRequest("EXCEEDED_ID_LIMIT", "ID limit exceeded: more than %d records were deleted in this range", o.settings.DeleteLogLimit)
	}
	if known.Before(end) {
		end = known.Truncate(time.Minute)
	}
	return jsonReply(http.StatusOK, object{
		"deletedRecords": records, "earliestDateAvailable": earliest.Format(restLayout), "latestDateCovered": end.UTC().Format(restLayout),
	})
}

// deleteLogsFor knows that history objects, OpportunityHistory apart, share one log.
func (o *Org) deleteLogsFor(t *table) []*table {
	shares := func(t *table) bool { return strings.HasSuffix(t.Name, "History") && t.Name != "OpportunityHistory" }
	if !shares(t) {
		return []*table{t}
	}
	var tables []*table
	for _, other := range o.visibleTables() {
		if shares(other) {
			tables = append(tables, other)
		}
	}
	return tables
}

var (
	limitedPart   = regexp.MustCompile(`(?i)\.0/((tooling/)?query|composite/sobjects)`)
	forbiddenPart = regexp.MustCompile(`(?i)\.0/(jobs/|composite/?$)`)
)

func (o *Org) composite(c *call) reply {
	var request struct {
		AllOrNone, CollateSubrequests bool
		CompositeRequest              []struct {
			Method, URL, ReferenceID string
			HTTPHeaders              map[string]string
			Body                     json.RawMessage
		}
	}
	if err := c.decode(&request); err != nil {
		return err.reply()
	}
	if n := len(request.CompositeRequest); n == 0 || n > 25 {
		return badRequest("LIMIT_EXCEEDED", "A composite request must have between 1 and 25 operations, not %d", n)
	}
	var parts []*call
	queries, seen := 0, map[string]bool{}
	for _, part := range request.CompositeRequest {
		target, err := url.Parse(part.URL)
		if err != nil || forbiddenPart.MatchString(target.Path) {
			return badRequest("INVALID_INPUT", "'%s' is not a valid url", part.URL)
		}
		if !referencePattern.MatchString(part.ReferenceID) || seen[part.ReferenceID] {
			return badRequest("JSON_PARSER_ERROR", "Provided referenceId ('%s') must be unique, start with a letter or a number, and contain only letters, numbers and underscores", part.ReferenceID)
		}
		seen[part.ReferenceID] = true
		if limitedPart.MatchString(target.Path) {
			queries++
		}
		header := http.Header{"Content-Type": {"application/json"}}
		for name, value := range part.HTTPHeaders {
			header.Set(name, value)
		}
		parts = append(parts, &call{method: part.Method, url: target, header: header, body: part.Body, origin: c.origin})
	}
	if queries > 5 {
		return badRequest("LIMIT_EXCEEDED", "Limit number of query or collection operations reached: at most 5 are allowed")
	}
	body := []byte(`{"compositeResponse":[`)
	for i, part := range parts {
		answer := o.dispatch(part)
		if answer.stream != nil {
			answer = badRequest("INVALID_OPERATION", "Binary content cannot be fetched in a composite request")
		}
		header := []byte("{}")
		if answer.header != nil {
			header = must(json.Marshal(answer.header))
		}
		body = fmt.Appendf(body, `{"body":%s,"httpHeaders":%s,"httpStatusCode":%d,"referenceId":%q},`,
			cmp.Or(string(answer.body), "null"), header, answer.status, request.CompositeRequest[i].ReferenceID)
	}
	return reply{status: http.StatusOK, body: append(body[:len(body)-1], "]}"...)}
}
