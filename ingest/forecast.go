package ingest

import (
	"context"
	"time"

	"sf2dbt/internal/salesforce"
	"sf2dbt/internal/schema"
	"sf2dbt/internal/warehouse"
)

// A Forecast is what a run would do for one object.
type Forecast struct {
	Object string         `json:"object"`
	Steps  []ForecastStep `json:"steps"`
	Err    error          `json:"-"`
}

// A ForecastStep is a planned step with the rows that Salesforce counts for it now. APICalls is an estimate.
type ForecastStep struct {
	Step     string   `json:"step"`
	Fields   []string `json:"fields,omitempty"`
	Rows     int64    `json:"rows"`
	API      string   `json:"api"`
	APICalls int64    `json:"api_calls"`
}

// DryRun plans each object and counts its rows. It writes nothing.
func DryRun(ctx context.Context, o Options, objects []Object) ([]Forecast, error) {
	forecasts := make([]Forecast, len(objects))
	err := inspect(ctx, o, objects, func(i int, s *syncer, err error) {
		f := &forecasts[i]
		if f.Object, f.Err = objects[i].Schema.Name, err; err != nil {
			return
		}
		for _, next := range plan(s.target, &s.progress, s.facts) {
			forecast, err := s.forecast(ctx, next)
			if f.Steps = append(f.Steps, forecast); err != nil {
				if f.Steps, f.Err = nil, err; s.skips(objects[i], err) {
					f.Err = nil
				}
				return
			}
		}
		if len(s.target.blobs) > 0 {
			files, err := s.forecastFiles(ctx)
			f.Steps, f.Err = append(f.Steps, files), err
		}
	})
	return forecasts, err
}

func (s *syncer) forecast(ctx context.Context, next step) (ForecastStep, error) {
	f := ForecastStep{Step: next.String(), Fields: next.fields, API: "rest"}
	var queries []query
	switch next.action {
	case deletes:
		f.APICalls = 1
	case changes:
		queries = []query{s.all().and(s.target.stamp + " >= " + s.since(s.cursorAfterResume(s.Changes)))}
	case leavers:
		queries = []query{query{object: s.target.name}.and(s.target.stamp + " >= " + s.since(s.cursorAfterResume(s.Leavers)))}
	case parents:
		for _, path := range s.target.parents {
			queries = append(queries, s.all().and(parentChanged(path, s.since(s.cursorAfterResume(s.Parents)))))
		}
	case resume:
		if f.Rows = -s.Open.Rows; !s.Open.All {
			queries = []query{s.all().and(s.target.stamp + " >= " + s.since(s.Changes))}
			break
		}
		fallthrough
	default:
		queries = []query{s.all()}
	}
	for _, q := range queries {
		page, err := s.client.Query(ctx, q.selecting("count()"))
		if err != nil && !salesforce.NeedsFilter(err) && !salesforce.IsTimeout(err) {
			return f, err
		}
		const restPage, bulkPage, callsPerJob = 2000, 50_000, 8
		rows := int64(page.Total)
		if f.Rows += rows; rows > fewRows || salesforce.IsTimeout(err) {
			f.API, f.APICalls = "bulk", f.APICalls+callsPerJob+rows/bulkPage
		} else {
			f.APICalls += 1 + rows/restPage
		}
	}
	f.Rows = max(f.Rows, 0)
	return f, nil
}

// cursorAfterResume is where a cursor will stand once the open read is finished.
func (s *syncer) cursorAfterResume(cursor time.Time) time.Time {
	if s.Open != nil && s.Open.All {
		return s.Open.Started
	}
	return cursor
}

// forecastFiles counts the stored records that lack their file, and the records that the org has gained or changed since.
func (s *syncer) forecastFiles(ctx context.Context) (ForecastStep, error) {
	f := ForecastStep{Step: filesStep, API: "rest"}
	q := s.all()
	if s.target.shape[schema.DeletedField] != "" {
		q = q.and(schema.DeletedField + " = false")
	}
	byStamp := s.target.stamp != "" && !s.Changes.IsZero()
	if byStamp {
		q = q.and(s.target.stamp + " > " + salesforce.DateTime(s.Changes))
	}
	page, err := s.client.Query(ctx, q.selecting("count()"))
	if err != nil && !salesforce.NeedsFilter(err) && !salesforce.IsTimeout(err) {
		return f, err
	}
	var known, lacking int64
	if s.Rows > 0 {
		if lacking, err = s.countLacking(ctx); err == nil && !byStamp {
			known, err = s.warehouse.CountLive(ctx, s.target.name)
		}
		if err != nil {
			return f, err
		}
	}
	for _, blob := range s.target.blobs {
		f.Fields = append(f.Fields, blob.Field)
	}
	f.Rows = lacking + max(int64(page.Total)-known, 0)*int64(len(s.target.blobs))
	f.APICalls = f.Rows
	return f, nil
}

func (s *syncer) countLacking(ctx context.Context) (total int64, err error) {
	folder := s.warehouse.FileFolder(s.target.name)
	_, after, audit, err := s.fileMark(ctx, folder)
	if audit {
		var lost []warehouse.Download
		lost, err = folder.Lost(ctx)
		total = int64(len(lost))
	}
	for i := 0; i < len(s.target.blobs) && err == nil; i++ {
		var n int64
		n, err = s.warehouse.CountWantedFiles(ctx, s.target.name, s.target.blobs[i], after)
		total += n
	}
	return total, err
}
