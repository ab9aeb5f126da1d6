/* The answers of nodes, schedulers, engines, stores and registries, to the operations that a job needs. */
#include "cloud/container/engine.h"
#include "cloud/kubernetes/cluster.h"
#include "cloud/nodes.h"
#include "image/stored_image.h"
#include "job/diagnosis.h"
#include "stand_ins.h"
#include "storage/libcurl.h"
#include "storage/object_tree.h"
#include "storage/objects.h"
#include "storage/writer.h"

static Stage *open_stage(const char *cloud, Bytes facts)
{
    static Config *config;
    if (!config)
        config = config_of("clouds: {slurm: {type: slurm}, k8s: {type: kubernetes, storage: claim},"
                           " rack: {type: ssh, hosts: [one, two, three]}}");
    ((CloudConfig *)config_find_cloud(config, "slurm"))->poll_interval = 0;
    return stage_new(config, cloud, facts);
}

static const JobSpec *gang_spec(void)
{
    static JobSpec *spec;
    if (!spec)
        spec =
            spec_of("{run: train, image: torch, replicas: 2, timeout: 1h, resources: {gpu: 1, memory: 1G}}");
    return spec;
}

static void go_on(void *data G_GNUC_UNUSED)
{
}

static void take_outcome(void *data G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED)
{
}

static void take_evidence(void *data, const char *evidence, const GError *error)
{
    ENSURE(!evidence || !error);
    take_outcome(data, error);
}

static void take_rows(void *data, const SurveyRow *rows, size_t count, const GError *error)
{
    for (size_t index = 0; index < count; index++)
        ENSURE(rows[index].free_gpus >= 0 && rows[index].free_gpus <= rows[index].gpus);
    take_outcome(data, error);
}

static void take_nodes(void *data, const json_t *nodes, const GError *error)
{
    for (size_t index = 0; index < json_array_size(nodes); index++)
        ENSURE(node_name_is_valid(json_get_text(json_array_get(nodes, index), "name")));
    take_outcome(data, error);
}

/* Lets the operations that have been begun run, and ends them. */
static void finish_act(Stage *stage)
{
    stage_run(stage);
    lifetime_end(stage->lifetime);
    stage->lifetime = lifetime_new();
}

static void look_around(Stage *stage)
{
    if (stage->type.survey)
        stage->type.survey(stage->cloud, stage->lifetime, take_rows, NULL);
    cloud_list_nodes(stage->cloud, stage->lifetime, take_nodes, NULL);
    finish_act(stage);
}

/* Every host's reply to LINK_INSPECT. It counts if a job with GPUs fits. */
bool fuzz_node_facts(Bytes input)
{
    g_autoptr(Stage) stage = open_stage("rack", input);
    if (cloud_trouble(stage->cloud))
        return false;
    look_around(stage);
    g_autoptr(Cast) cast = cast_new(stage, gang_spec());
    if (cast)
        cast_rehearse(cast, stage);
    return cast;
}

/* From a job's start to its release, after its runner was lost. */
static bool follow_gang(Stage *stage)
{
    const CloudType *type = &stage->type;
    look_around(stage);
    g_autoptr(Cast) cast = cast_new(stage, gang_spec());
    if (!cast)
        return false;
    Placement *first = cast->placements->pdata[0];
    type->start_gang((const Placement *const *)cast->placements->pdata,
                     (const JobSpec *const *)cast->specs->pdata, stage->lifetime, take_outcome, NULL);
    finish_act(stage);
    type->observe(first, stage->lifetime, take_evidence, NULL);
    finish_act(stage);
    g_free(type->explain_wait(first));
    g_autoptr(json_t) ending = first->ending = job_ending_new(ENDING_LOST, NULL);
    type->release(first, stage->lifetime, take_outcome, NULL);
    finish_act(stage);
    task_conclude(cast->job, cast->job->tasks, 1, ending);
    return cast->has_news;
}

/* Every command gets the same answer, of which it reads the lines that it can. */
bool fuzz_slurm(Bytes input)
{
    g_autoptr(Stage) stage = open_stage("slurm", (Bytes){0});
    g_autoptr(RoleList) roles = role_list_new(gang_spec());
    stage->answers = input;
    stage->type.refresh(stage->cloud, roles, NULL, stage->lifetime, go_on, NULL);
    finish_act(stage);
    ENSURE(stage->type.longest_run(stage->cloud, gang_spec(), NULL) >= 0);
    return follow_gang(stage);
}

bool fuzz_kubernetes(Bytes input)
{
    answer_with(input);
    g_autoptr(Stage) stage = open_stage("k8s", (Bytes){0});
    Cluster *cluster = kube_cluster_of(stage->cloud);
    cluster->namespace = g_strdup("ml");
    cluster->runner_map = g_strdup("runner");
    cluster_follow(cluster, stage->lifetime, take_outcome, NULL);
    return follow_gang(stage) && cluster->has_pods;
}

/* A container's start, with a login and a pull, and its end. */
bool fuzz_docker(Bytes input)
{
    static const char facts[] = "12=9000 13=9000000000 20\"/runner\" 200{1=0 2=0 3\"A\"} 200{1=0 2=1 3\"A\"}";
    g_autoptr(Stage) stage = open_stage("local", bytes_of_text(facts));
    g_autoptr(Cast) cast = cast_new(stage, gang_spec());
    stage->answers = input;
    void (*const operations[])(EngineCall *) = {docker_engine.start, docker_engine.observe,
                                                docker_engine.release};
    for (size_t index = 0; index < G_N_ELEMENTS(operations); index++) {
        EngineCall call = {
            cast->placements->pdata[0], gang_spec(),          stage->lifetime, take_outcome, take_evidence,
            .socket = "/engine",        .claimed = index > 0, .released = true};
        operations[index](&call);
        finish_act(stage);
    }
    return cast->has_news;
}

/* It lists a folder, reads its last file, and writes one. */
bool fuzz_object_store(Bytes input)
{
    g_setenv("AWS_ACCESS_KEY_ID", "id", FALSE);
    g_setenv("AWS_SECRET_ACCESS_KEY", "secret", FALSE);
    answer_with(input);
    g_autoptr(Bucket) bucket = bucket_open("s3://bucket/data", NULL, NULL);
    g_auto(ObjectTree) tree = {0};
    if (!object_tree_list(bucket, &tree, NULL))
        return false;
    const ManifestEntry *entry = NULL;
    for (guint index = 0; index < tree.entries->len; index++) {
        entry = &g_array_index(tree.entries, ManifestEntry, index);
        ENSURE(entry_path_is_valid(entry->path) || (index == 0 && !*entry->path));
    }
    AUTO_BUFFER content = {0};
    if (entry && entry->kind == ENTRY_FILE && object_tree_read(bucket, &tree, entry, 2, 4, &content, NULL))
        ENSURE(content.size == 4);
    object_remove_parts(bucket, "data/result");
    g_autoptr(ObjectWriter) writer = object_writer_new(bucket, "data/result", 1, "stamp");
    (void)(object_writer_add(writer, bytes_of_text("x"), NULL) && object_writer_finish(writer, NULL));
    return true;
}

/* It reads an image, and begins an upload. */
bool fuzz_registry(Bytes input)
{
    ENSURE(libcurl_load(NULL));
    answer_with(input);
    g_autoptr(json_t) place = json_pack("{ss ss ss}", "address", "https://registry.invalid", "repository",
                                        "torch", "reference", "latest");
    g_autoptr(StoredImage) image = stored_image_read(place, "x86_64", NULL);
    if (image)
        (void)repository_check_writable(image->repository, NULL);
    return image;
}
