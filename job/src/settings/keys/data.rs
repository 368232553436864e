//! Keys of the data plane: input, sorting, output and streaming.

use crate::settings::key::declare;

declare! {
    /// The largest split.
    SPLIT_MAX_SIZE: Option<i64> = "mapreduce.input.fileinputformat.split.maxsize" as BYTES;
    /// The smallest split.
    SPLIT_MIN_SIZE: i64 = "mapreduce.input.fileinputformat.split.minsize" as BYTES, "0";
    /// The block size, which is the size of a split unless the other keys say otherwise.
    BLOCK_SIZE: i64 = "fs.local.block.size" as BYTES, "33554432";
    /// The number of maps that a streaming job aims for on a cluster.
    MAPS: u32 = "mapreduce.job.maps" as COUNT, "2";
    /// Read the folders inside an input folder.
    INPUT_RECURSIVE: bool = "mapreduce.input.fileinputformat.input.dir.recursive" as FLAG, "false";
    /// Skip the folders inside an input folder.
    INPUT_IGNORE_SUBDIRS: bool =
        "mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs" as FLAG, "false";
    /// Lines of this length or more are skipped.
    LINE_MAX_LENGTH: Option<i64> = "mapreduce.input.linerecordreader.line.maxlength" as BYTES;
    /// What ends a record; LF, CRLF or CR if not set.
    RECORD_DELIMITER: Option<String> = "textinputformat.record.delimiter" as TEXT;

    /// Megabytes that a task sorts in memory before it spills to disk.
    SORT_MB: i32 = "mapreduce.task.io.sort.mb" as MEGABYTES, "100";
    /// The most runs that are merged at once; it is taken to be from 128 to 512.
    SORT_FACTOR: u32 = "mapreduce.task.io.sort.factor" as POSITIVE, "10";
    /// Compress the output of maps.
    MAP_OUTPUT_COMPRESS: bool = "mapreduce.map.output.compress" as FLAG, "false";
    /// The codec for the output of maps.
    MAP_OUTPUT_CODEC: String =
        "mapreduce.map.output.compress.codec" as WORD, "org.apache.hadoop.io.compress.DefaultCodec";
    /// The class that chooses a streaming key's reduce; `-partitioner` sets it.
    PARTITIONER_CLASS: Option<String> = "mapred.partitioner.class" as WORD;
    /// How many of a key's first fields choose its reduce; this beats the partitioner's options.
    KEY_PARTITIONER_FIELDS: Option<u32> = "num.key.fields.for.partition" as COUNT;
    /// The class that orders a streaming job's keys.
    KEY_COMPARATOR_CLASS: Option<String> = "mapreduce.job.output.key.comparator.class" as WORD;
    /// The fields that order keys, as `sort` takes them.
    KEY_COMPARATOR_OPTIONS: Option<String> = "mapreduce.partition.keycomparator.options" as WORD;
    /// The fields that choose a key's reduce, as `sort` takes them.
    KEY_PARTITIONER_OPTIONS: Option<String> = "mapreduce.partition.keypartitioner.options" as WORD;
    /// What separates the fields of a key.
    KEY_FIELD_SEPARATOR: String = "mapreduce.map.output.key.field.separator" as TEXT, "\t";

    /// What separates key and value in the output.
    OUTPUT_SEPARATOR: String = "mapreduce.output.textoutputformat.separator" as TEXT, "\t";
    /// If set, no part file is left that would be empty; `-lazyOutput` sets it.
    LAZY_OUTPUT_FORMAT: Option<String> = "mapreduce.output.lazyoutputformat.outputformat" as WORD;
    /// Compress the job's output.
    OUTPUT_COMPRESS: bool = "mapreduce.output.fileoutputformat.compress" as FLAG, "false";
    /// The codec for the job's output.
    OUTPUT_CODEC: String = "mapreduce.output.fileoutputformat.compress.codec" as WORD,
        "org.apache.hadoop.io.compress.DefaultCodec";
    /// Write `_SUCCESS` into the output folder.
    MARK_SUCCESS: bool = "mapreduce.fileoutputcommitter.marksuccessfuljobs" as FLAG, "true";

    /// What separates the fields that a mapper prints.
    STREAM_MAP_OUTPUT_SEPARATOR: String = "stream.map.output.field.separator" as TEXT, "\t";
    /// How many of the fields that a mapper prints are the key.
    STREAM_MAP_KEY_FIELDS: u32 = "stream.num.map.output.key.fields" as POSITIVE, "1";
    /// What separates key and value in a reducer's input.
    STREAM_REDUCE_INPUT_SEPARATOR: String = "stream.reduce.input.field.separator" as TEXT, "\t";
    /// What separates the fields that a reducer prints.
    STREAM_REDUCE_OUTPUT_SEPARATOR: String = "stream.reduce.output.field.separator" as TEXT, "\t";
    /// How many of the fields that a reducer prints are the key.
    STREAM_REDUCE_KEY_FIELDS: u32 = "stream.num.reduce.output.key.fields" as POSITIVE, "1";
    /// What starts a counter or a status on a command's standard error.
    STREAM_REPORTER_PREFIX: String = "stream.stderr.reporter.prefix" as TEXT, "reporter:";
    /// Give a mapper each line without its offset; only true is supported.
    STREAM_IGNORE_KEY: bool = "stream.map.input.ignoreKey" as FLAG, "true";
    /// A streaming job's commands, variables and files; `sprag streaming` sets it.
    STREAM_JOB: Option<String> = "sprag.streaming.job" as TEXT;
    /// Fail an attempt whose command exits with a status other than 0.
    STREAM_EXIT_IS_FAILURE: bool = "stream.non.zero.exit.is.failure" as FLAG, "true";
}
