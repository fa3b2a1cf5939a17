package postgres

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"sf2dbt/internal/fakeorg"
	"sf2dbt/internal/testrig"
	"sf2dbt/internal/testrig/project"
	"sf2dbt/internal/testrig/unit"
)

var must = unit.Must

// connect rewrites the config, with a warehouse that has the dbt profile's connection and some keys of its own.
func connect(p *project.Project, keys string) {
	p.Write("sf2dbt.yml", fmt.Sprintf("objects: [Account]\nsalesforce: {%s}\n"+
		"warehouse: {type: postgres, dbt_target: default, %s}\n", project.SignIn(p.URL()), keys))
}

// exits is Project.Exits, and also looks for the password in all that the command wrote.
func exits(p *project.Project, code int, args ...string) project.Outcome {
	p.T.Helper()
	o := p.Exits(code, append(args, "--verbose")...)
	if written := fmt.Sprint(o.Stdout, o.Stderr, o.Summary); strings.Contains(written, "s3cr") {
		p.T.Fatalf("the password shows:\n%s", written)
	}
	return o
}

// selfSigned returns a certificate for 127.0.0.1 and its key.
func selfSigned(t *testing.T, commonName string) (certificate, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: commonName}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true,
	}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, &private.PublicKey, private)
	must(t, err)
	encoded, err := x509.MarshalPKCS8PrivateKey(private)
	must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
}

func TestTLSFollowsLibpq(t *testing.T) {
	p := newProject(t, accounts(), "")
	connect(p, "sslmode: require")
	exits(p, 1, "ingest").Says("refused TLS", "Check warehouse.sslmode")

	server := testrig.StartPostgres(t)
	p.UsePostgres(server.NewDatabase(t))
	certificate, key := selfSigned(t, "server")
	client, clientKey := selfSigned(t, p.Postgres.User)
	p.Write("server.crt", certificate)
	p.Write("client.crt", client)
	p.Write("client.key", clientKey)
	must(t, os.Chmod(p.Path("client.key"), 0o600))
	server.Restart(t, map[string]string{
		"server.crt": certificate, "server.key": key, "clients.crt": client,
		"test.conf":   "ssl = on\nssl_ca_file = 'clients.crt'\n",
		"pg_hba.conf": "hostssl all all 127.0.0.1/32 scram-sha-256\n",
	})
	for _, c := range []struct{ keys, variable, refusal string }{
		{keys: ""},
		{keys: "sslmode: require"},
		{keys: "sslmode: verify-full, sslrootcert: server.crt"},
		{keys: "sslmode: verify-ca, sslrootcert: server.crt, host: localhost"},
		{keys: "sslmode: verify-full", variable: "PGSSLROOTCERT=server.crt"},
		{keys: "sslmode: disable", refusal: "no encryption"},
		{variable: "PGSSLMODE=disable", refusal: "no encryption"},
		{keys: "sslmode: verify-full", refusal: "warehouse.sslrootcert"},
		{keys: "sslmode: require, sslrootcert: client.crt", refusal: "warehouse.sslrootcert"},
		{keys: "sslmode: verify-full, sslrootcert: server.crt, host: localhost", refusal: "warehouse.sslrootcert"},
	} {
		own := *p
		own.Env = append([]string{"HOME=" + p.Dir, c.variable}, p.Env...)
		connect(p, c.keys)
		if c.refusal == "" {
			exits(&own, 0, "status")
		} else {
			exits(&own, 1, "status").Says(c.refusal)
		}
	}

	server.Restart(t, map[string]string{"pg_hba.conf": "hostssl all all 127.0.0.1/32 cert\n"})
	connect(p, "")
	exits(p, 1, "status").Says("certificate")
	connect(p, "sslcert: client.crt, sslkey: client.key")
	exits(p, 0, "ingest")
}

func TestAFaultyConnectionIsExplainedWithoutThePassword(t *testing.T) {
	p := newProject(t, accounts(), "")
	latin := p.Postgres.User + "_latin"
	p.Postgres.Admin("create database " + latin + " encoding 'LATIN1' locale 'C' template template0")
	for _, c := range []struct {
		keys string
		code int
		says string
	}{
		{"password: s3cret-but-wrong", 1, "Check warehouse.user and warehouse.password"},
		{"database: " + strings.ToLower(p.Postgres.Database), 1, "letter case counts"},
		{"database: " + latin, 1, "has the encoding LATIN1"},
		{"role: admin", 1, "permission denied to set role"},
		{"sslmode: always", 2, "sslmode is invalid"},
		{"port: many", 2, "invalid port"},
		{"host: 'postgres://me:s3cret@127.0.0.1/db'", 2, "warehouse.host holds a whole connection"},
	} {
		connect(p, c.keys)
		exits(p, c.code, "ingest").Says(c.says)
	}
}

func TestInitFollowsTheProfileAndADifferentCopyIsRefused(t *testing.T) {
	p := newProject(t, accounts(), "")
	must(t, os.Remove(p.Path("sf2dbt.yml")))
	aliases := strings.NewReplacer("database:", "dbname:", "password:", "pass:")
	p.Write("profiles.yml", aliases.Replace(p.Read("profiles.yml")))
	exits(p, 0, "init")
	if config := p.Read("sf2dbt.yml"); !strings.Contains(config, "type: postgres\n  dbt_target: default") {
		t.Fatalf("init wrote:\n%s", config)
	}
	connect(p, "")
	exits(p, 0, "run")

	connect(p, "host: localhost") // the same database under another name
	exits(p, 0, "run")

	other := p.Postgres.User + "_other"
	p.Postgres.Admin("create database " + other + " owner " + p.Postgres.User)
	connect(p, "database: "+other)
	exits(p, 2, "run").Says("holds an older copy")
}

var grant = regexp.MustCompile(`(GRANT|CREATE SCHEMA|ALTER TABLE) .*;`)

func TestDoctorPrintsTheMissingGrants(t *testing.T) {
	p := newProject(t, accounts(), "")
	follow := func(wanted ...string) {
		t.Helper()
		o := exits(p, 1, "doctor").Says(wanted...)
		p.Postgres.Admin(grant.FindAllString(o.Stdout+o.Stderr, -1)...)
	}
	p.Postgres.Admin(`revoke temporary on database "` + p.Postgres.Database + `" from public`)
	first := newRole(p, "first")
	connect(p, "user: "+first)
	exits(p, 1, "ingest").Says("sf2dbt doctor")
	follow("CREATE SCHEMA raw_data;", `GRANT TEMPORARY ON DATABASE "`+p.Postgres.Database+`" TO `+first+";")
	exits(p, 0, "doctor").Says("awkward values came back exactly")
	p.Holds("", "select tablename from pg_tables where schemaname = 'raw_data'")
	exits(p, 0, "ingest")

	// A second role takes over tables that it does not own.
	second := newRole(p, "second")
	connect(p, "user: "+second)
	follow("GRANT USAGE, CREATE ON SCHEMA raw_data TO " + second + ";")
	follow("GRANT SELECT, INSERT, UPDATE, DELETE ON raw_data.account TO " + second + ";")
	exits(p, 0, "doctor")
	p.Org.Insert("Account", fakeorg.Row{"Name": "new"})
	if stored := exits(p, 0, "ingest").Object("Account").Stored; stored != 1 {
		t.Fatalf("the second role stored %d rows", stored)
	}
}
