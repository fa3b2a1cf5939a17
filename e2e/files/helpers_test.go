package files

import (
	"crypto/md5"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig/project"
	"sf2dbt/internal/testrig/unit"
)

const stage = "@ANALYTICS.RAW_DATA.SALESFORCE_FILES/"

// newOrg has the standard objects that hold files, and one that tells neither size nor checksum.
func newOrg() *fakeorg.Org {
	org := fakeorg.New()
	org.Define(fakeorg.Object{Name: "Account", Fields: []fakeorg.Field{{Name: "Name"}}})
	org.Define(fakeorg.FileObjects()...)
	org.Define(fakeorg.Object{
		Name: "MailmergeTemplate", Fields: []fakeorg.Field{{Name: "Name"}, {Name: "Body", Type: "base64"}},
	})
	return org
}

func attach(org *fakeorg.Org, n int, size int64) (ids []string) {
	for i := range n {
		ids = append(ids, org.Insert("Attachment",
			fakeorg.Row{"Name": fmt.Sprint(i, ".pdf"), "Body": fakeorg.GeneratedBlob(size, int64(i))}))
	}
	return ids
}

// filesTable holds the files on PostgreSQL.
const filesTable = "raw_data.salesforce_files"

// stored returns the size and MD5 of the bytes of each stored file, by its path in sf_files.
func stored(p *project.Project) map[string]string {
	p.T.Helper()
	files := map[string]string{}
	if p.Snowflake != nil {
		for _, row := range p.Query("list %s", stage) {
			_, name, _ := strings.Cut(row[0], "/")
			files[stage+name] = row[1] + " " + row[2]
		}
		return files
	}
	if p.Postgres != nil {
		const query = `select name, sum(length(bytes)), md5(string_agg(bytes, '' order by part)) from %s group by name`
		for _, row := range p.Query(query, filesTable) {
			files[filesTable+"/"+row[0]] = row[1] + " " + row[2]
		}
		return files
	}
	paths, err := filepath.Glob(p.Path("salesforce_files/raw_data/[a-z]*/*"))
	must(p.T, err)
	for _, path := range paths {
		file, err := os.Open(path)
		must(p.T, err)
		hash := md5.New()
		size, err := io.Copy(hash, file)
		must(p.T, err)
		must(p.T, file.Close())
		files[strings.TrimPrefix(path, p.Dir+"/")] = fmt.Sprint(size, " ", hex.EncodeToString(hash.Sum(nil)))
	}
	return files
}

// listedAreWhole fails unless each row of a table like sf_files leads to the bytes that the org has.
// It returns the rows' paths by Id.
func listedAreWhole(p *project.Project, table string) map[string]string {
	p.T.Helper()
	files, paths := stored(p), map[string]string{}
	for _, row := range p.Query("select object_name, record_id, path, size::varchar || ' ' || checksum from %s", table) {
		_, size, checksum := fakeorg.OpenBlob(p.Org.Blob(row[0], row[1]))
		if want := fmt.Sprint(size, " ", checksum); row[3] != want || files[row[2]] != want || paths[row[1]] != "" {
			p.T.Fatalf("%s: the org has %s, the row says %s, the file is %q, and another row has %q", row[2], want, row[3],
				files[row[2]], paths[row[1]])
		}
		paths[row[1]] = row[2]
	}
	return paths
}

// hasExactly fails unless the records' files, and no others, are listed and stored, byte for byte.
func hasExactly(p *project.Project, ids ...string) map[string]string {
	p.T.Helper()
	paths := listedAreWhole(p, "raw_data.sf_files")
	for _, id := range ids {
		if paths[id] == "" {
			p.T.Fatalf("sf_files lacks %s", id)
		}
	}
	if files := stored(p); len(paths) != len(ids) || len(files) != len(ids) {
		p.T.Fatalf("want %d files; %d are listed, and stored are %v", len(ids), len(paths), files)
	}
	return paths
}

func isDownload(r fakeorg.Request) bool {
	return strings.HasSuffix(r.Path, "/Body") || strings.HasSuffix(r.Path, "/VersionData")
}

// asked counts the requests for a body since it was last called.
func asked(org *fakeorg.Org) (n int) {
	for _, r := range org.Stats().Requests {
		if isDownload(r) {
			n++
		}
	}
	org.ResetStats()
	return n
}

// lose removes a file behind sf2dbt's back.
func lose(p *project.Project, path string) {
	p.T.Helper()
	switch p.Dialect {
	case project.Snowflake:
		p.Query("remove %s", path)
	case project.Postgres:
		p.Query("delete from %s where '%[1]s/' || name = '%s'", filesTable, path)
	default:
		must(p.T, os.Remove(p.Path(path)))
	}
}

func equal(t testing.TB, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

var must = unit.Must
