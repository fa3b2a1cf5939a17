package manifest

import (
	"errors"
	"io/fs"
	"strings"
	"testing"
)

func TestModel(t *testing.T) {
	t.Setenv("DBT_TARGET_PATH", "")
	m, err := Load("testdata")
	if err != nil {
		t.Fatal(err)
	}
	model, err := m.Model("Scores")
	if err != nil || model.RelationName != `"db"."main"."scores_v2"` || model.Database+model.Schema+model.Alias != "dbmainscores_v2" {
		t.Errorf("got %+v, %v", model, err)
	}
	if _, err := m.Model("score"); err == nil || !strings.Contains(err.Error(), "Did you mean scores?") {
		t.Errorf("got %v", err)
	}
	t.Setenv("DBT_TARGET_PATH", "elsewhere")
	if _, err := Load("testdata"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}
