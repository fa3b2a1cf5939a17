package testrig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// RunAirflowDAG runs a DAG of examples/airflow once under real Airflow, and returns
// all that was printed. The test fails if the DAG run does.
//
// env holds NAME=value entries for the tasks, such as SF2DBT_PROJECT_DIR. Tasks find the
// built sf2dbt and real dbt on their PATH, unless env gives another PATH.
func RunAirflowDAG(t testing.TB, dagID string, env ...string) string {
	t.Helper()
	out, err := TryAirflowDAG(t, dagID, env...)
	if err != nil {
		t.Fatalf("airflow dags test %s: %v\n%s", dagID, err, out)
	}
	return out
}

// TryAirflowDAG is RunAirflowDAG for runs that may fail: it returns Airflow's error.
func TryAirflowDAG(t testing.TB, dagID string, env ...string) (string, error) {
	t.Helper()
	program := installed(t, filepath.Join(".tools", "airflow"), "airflow", "`make airflow-test`")
	dags := filepath.Join(Root(t), "examples", "airflow")
	must(t, dependOn(dags))
	settings := append([]string{
		"AIRFLOW_HOME=" + t.TempDir(),
		"AIRFLOW__CORE__DAGS_FOLDER=" + dags,
		"AIRFLOW__CORE__LOAD_EXAMPLES=false",
		"AIRFLOW__CORE__HOSTNAME_CALLABLE=socket.gethostname", // The default asks DNS.
		"AIRFLOW__LOGGING__COLORED_CONSOLE_LOG=false",
	}, env...)
	if !hasPath(env) {
		folders := []string{filepath.Dir(Binary(t)), filepath.Dir(Tool(t, "dbt")), os.Getenv("PATH")}
		settings = append(settings, "PATH="+strings.Join(folders, string(os.PathListSeparator)))
	}
	airflow := func(args ...string) (string, error) {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Env = Env(settings...)
		out, err := cmd.CombinedOutput()
		return string(out), err
	}

	if out, err := airflow("db", "migrate"); err != nil {
		t.Fatalf("airflow db migrate: %v\n%s", err, out)
	}
	return airflow("dags", "test", dagID)
}

func hasPath(env []string) bool {
	for _, setting := range env {
		if strings.HasPrefix(setting, "PATH=") {
			return true
		}
	}
	return false
}
